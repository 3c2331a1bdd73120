// Remembers the line of its file that each event came from, so that a message can name an event's row after the
// whole log has been read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/read/cells/rows.h"

namespace walnut::data {

// The lines of one piece's events. Events on consecutive lines form a run, so a regular piece takes a few bytes.
class LineRuns {
 public:
  void Clear() { *this = {}; }

  // Records the line of the piece's next event, or the first line of `count` events on consecutive lines.
  void Add(int64_t line, uint32_t count = 1) {
    if (line != next_line_) runs_.push_back({.event = events_, .line = static_cast<uint32_t>(line)});
    next_line_ = line + count;
    events_ += count;
  }

  // Returns nothing if the piece has no such event.
  std::optional<int64_t> LineOf(int64_t event) const;

 private:
  struct Run {
    uint32_t event;
    uint32_t line;
  };

  std::vector<Run> runs_;
  uint32_t events_ = 0;
  int64_t next_line_ = -1;
};

class RowPlaces {
 public:
  // Records a piece whose events start at `first_event`. Pieces must come in the order of their events.
  void Add(int64_t first_event, const Origin& origin, LineRuns lines);

  // Returns a text such as "log.csv, line 7", or nothing if no piece has the event.
  std::optional<std::string> Find(int64_t event) const;

 private:
  struct Piece {
    int64_t first_event;
    std::string table;
    std::string unit;
    int64_t lines_before;
    LineRuns lines;
  };

  std::vector<Piece> pieces_;
};

}  // namespace walnut::data
