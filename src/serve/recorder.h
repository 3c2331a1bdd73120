// Makes every change to the live state. A change goes first to the journal and then to memory, and only then is it
// acknowledged to the client.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <filesystem>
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
  struct Discarded {
    int64_t events = 0;
    int64_t held = 0;  // Those that stay, because the model holds them.
  };

  // Locks the state folder, if the options name one, and replays its journal.
  explicit Recorder(const ServeOptions& options);

  const LiveState& live() const { return live_; }
  bool has_journal() const { return journal_.has_value(); }
  const std::filesystem::path& journal_path() const { return journal_->path(); }
  int64_t journal_bytes() const { return journal_bytes_; }
  uint64_t stored_position() const { return stored_position_; }  // Of the latest record.

  // Makes all later records get positions above `position`, which a model already includes. This matters if the journal
  // has been restored from an older copy.
  void SkipTo(uint64_t position);

  // Removes the events and the changes to items up to `position` from the journal, or logs why it cannot, as on a full
  // disk. It may be called only before the first Submit.
  void Trim(uint64_t position);

  // Trims the journal up to `position` as a TrimPlan says, or throws. Changes wait while the file is rewritten.
  void TrimWhileServing(uint64_t position);

  // Removes from the journal and from memory the events with positions from `first` to `last`, except those up to
  // `held`. It throws if the journal cannot be written.
  Discarded Discard(uint64_t first, uint64_t last, uint64_t held);

  // Call this before submitting changes to items. It throws as LiveCatalogue::Admit does.
  void Admit(std::span<const data::ItemChange> changes, uint64_t held) { live_.catalogue().Admit(changes, held); }

  void Submit(Change change);

 private:
  void RunOnWriter(FunctionRef<void()> work);  // Waits for it, and passes on what it throws.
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
  std::atomic<int64_t> journal_bytes_ = 0;
  std::atomic<uint64_t> stored_position_ = 0;

  std::mutex mutex_;
  std::deque<Change> waiting_;
  uint64_t position_ = 0;

  Workers writer_{1};
};

}  // namespace walnut::serve
