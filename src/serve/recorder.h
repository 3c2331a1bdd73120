// The one way by which the live state changes: first the journal, then memory, and only then the answer.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "io/journal.h"
#include "serve/live_state.h"
#include "serve/options.h"
#include "serve/workers.h"

namespace walnut::serve {

// Microseconds since 1970.
int64_t Now();

// One request's records, which are stored together or not at all.
struct Change {
  // Of one kind, and without positions. An erasure still has the user's id.
  std::vector<io::JournalRecord> records;

  // Gets the number of records that changed something, or nothing if the journal could not be written.
  std::function<void(std::optional<int64_t>)> done;
};

// Changes that arrive while the disk is busy share the next write and its sync.
class Recorder {
 public:
  // Takes the state folder, if the options name one, and replays its journal.
  explicit Recorder(const ServeOptions& options);

  const LiveState& live() const { return live_; }
  bool has_journal() const { return journal_.has_value(); }

  // Keeps later positions above one that a model holds, even if the journal has been put back to an earlier state.
  void SkipTo(uint64_t position);

  // Removes the events up to `position` from the journal. Only before the first Submit.
  void Trim(uint64_t position);

  void Submit(Change change);

 private:
  std::vector<Change> TakeGroup();
  void Commit(std::vector<Change> group);
  void Erase(std::vector<io::JournalRecord>& erasures);
  uint64_t NextPosition();

  Logger log_;
  std::optional<io::Journal> journal_;
  LiveState live_;
  bool is_failing_ = false;  // So that a full disk is logged once.

  std::mutex mutex_;
  std::deque<Change> waiting_;
  uint64_t position_ = 0;

  Workers writer_{1};
};

}  // namespace walnut::serve
