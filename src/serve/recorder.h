// Makes every change to the live state. A change goes first to the journal and then to memory, and only then is it
// acknowledged to the client.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "io/journal.h"
#include "serve/live_state.h"
#include "serve/options.h"
#include "serve/workers.h"

namespace walnut::serve {

// Returns the current time in microseconds since 1970.
int64_t Now();

// One request's records, which are stored together or not at all.
struct Change {
  // All have the same action, and none has a position yet. An erasure holds the user's id, not yet its tombstone.
  std::vector<io::JournalRecord> records;

  // Is called with the number of records that changed something, or with nothing if the journal could not be written.
  std::function<void(std::optional<int64_t>)> done;
};

// Changes that arrive while the disk is busy share the next write and its sync.
class Recorder {
 public:
  // Locks the state folder, if the options name one, and replays its journal.
  explicit Recorder(const ServeOptions& options);

  const LiveState& live() const { return live_; }
  bool has_journal() const { return journal_.has_value(); }

  // Makes all later records get positions above `position`, which a model already includes. This matters if the journal
  // has been restored from an older copy.
  void SkipTo(uint64_t position);

  // Removes the events and the changes to items up to `position` from the journal, or logs why it cannot, as on a full
  // disk. It may be called only before the first Submit.
  void Trim(uint64_t position);

  // Call this before submitting changes to items. It throws as LiveCatalogue::Admit does.
  void Admit(std::span<const data::ItemChange> changes, uint64_t held) { live_.catalogue().Admit(changes, held); }

  void Submit(Change change);

 private:
  std::vector<Change> TakeGroup();
  void Commit(std::vector<Change> group);
  void Erase(std::vector<io::JournalRecord>& erasures);
  void Count(const io::JournalRecord& record);
  uint64_t NextPosition();

  Logger log_;
  std::optional<io::Journal> journal_;
  LiveState live_;
  bool is_failing_ = false;  // So that a full disk is logged once.
  int64_t item_bytes_ = 0;   // Roughly how much of the journal changes to items have added since it was last trimmed.

  std::mutex mutex_;
  std::deque<Change> waiting_;
  uint64_t position_ = 0;

  Workers writer_{1};
};

}  // namespace walnut::serve
