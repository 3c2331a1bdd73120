// How rows travel from a parser to whatever is being built. A table is cut into pieces, which are parsed side by side
// and then committed in order. Until then a piece does not know its place, so it counts its lines from 1.
#pragma once

#include <array>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "walnut/error.h"
#include "walnut/log.h"

namespace walnut::data {

// Where a piece lies.
struct Origin {
  std::string_view table;
  std::string_view unit;  // "line", "record" or "row".
  int64_t lines_before = 0;
  double share_read = 0;  // Of the whole input, by the end of this piece. Zero if unknown.

  // Such as "log.csv, line 7".
  std::string Place(int64_t line) const;
};

// The rows of a piece that were not used. Nothing is thrown before the piece's turn, so the error is always that of
// the first bad row.
class Issues {
 public:
  // `reason` is a literal, here and below.
  void Skip(int64_t line, std::string_view reason);

  // An error, or with --skip-bad-rows a skipped row. `describe` says what is wrong and how to mend it.
  void Malformed(int64_t line, std::string_view reason, FunctionRef<std::string()> describe);

  // An error in any case.
  void Refuse(int64_t line, const Error& error);

  // A literal for the summary's notes.
  void Note(std::string_view note);

  // Throws the first error, or adds to the summary.
  void Report(const Origin& origin, bool skip_bad_rows, LogSummary& summary) const;

 private:
  struct Count {
    std::string_view reason;
    int64_t rows;
    int64_t first_line;
  };
  struct Failure {
    int64_t line;
    Error error;
  };

  std::vector<Count> counts_;
  std::optional<Failure> malformed_;
  std::optional<Failure> refused_;
  std::vector<std::string_view> notes_;
};

// Adds a note, unless it is there already.
void AddNote(LogSummary& summary, std::string note);

// A few hundred rows, with the selected cells of each as UTF-8. An absent cell is empty.
struct RowBatch {
  std::span<const std::string_view> cells;
  std::span<const int64_t> lines;
  size_t width = 0;

  size_t size() const { return lines.size(); }
  std::span<const std::string_view> operator[](size_t row) const { return cells.subspan(row * width, width); }
};

// Receives one piece after another. Commit is the one step that runs alone, and in the order of the pieces.
class RowSink {
 public:
  virtual ~RowSink() = default;

  // Starts a piece, and forgets any rows that were not committed.
  virtual void Begin() = 0;
  virtual void Take(const RowBatch& rows, Issues& issues) = 0;
  virtual void Commit(const Origin& origin) = 0;

  // Follows the last commit. So a commit may just claim a place, and leave the copying to this or the next Begin.
  virtual void End() {}
};

// Gathers the rows of one piece into batches for a sink.
class RowWriter {
 public:
  RowWriter(size_t width, RowSink& sink, Issues& issues);

  // The cells of a new row, all to be set. Their text must last until Flush.
  std::span<std::string_view> Add(int64_t line) {
    if (size_ == lines_.size()) Flush();
    lines_[size_] = line;
    return std::span(cells_).subspan(size_++ * width_, width_);
  }

  // Takes back the last row.
  void Drop() { --size_; }

  // A copy that lasts long enough for a cell of the last row.
  std::string_view Keep(std::string_view text);

  void Flush();

  Issues& issues() { return issues_; }

 private:
  size_t width_;
  RowSink& sink_;
  Issues& issues_;
  std::vector<int64_t> lines_;
  std::vector<std::string_view> cells_;
  size_t size_ = 0;
  std::array<char, 1 << 14> first_block_;
  std::pmr::monotonic_buffer_resource kept_{first_block_.data(), first_block_.size()};
};

}  // namespace walnut::data
