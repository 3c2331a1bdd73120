// Holds in memory the changes that clients have sent: recent events, blocked items, erased users and items' cells.
// They are keyed by id and not by a model's rows, so reloading the model does not affect them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <list>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/function_ref.h"
#include "io/journal.h"
#include "serve/live_catalogue.h"

namespace walnut::serve {

// Any thread may call any method. Queries lock only the shard of their user, or only the blocked items, so they wait
// neither for an erasure's scan nor for most other users' queries.
class LiveState {
 public:
  static constexpr int64_t kMostEventsRead = 10'000;  // Read visits only this many of a user's latest events.
  static constexpr size_t kMostUnblocked = 100'000;

  struct Counts {
    int64_t users = 0;
    int64_t events = 0;
    int64_t blocked_items = 0;
    int64_t erased_users = 0;
    int64_t bytes = 0;
    int64_t evicted_events = 0;
    int64_t changed_items = 0;
  };

  // The oldest events are evicted when memory use exceeds `most_bytes`. `origin` identifies the journal, and is zero if
  // there is none.
  LiveState(int64_t most_bytes, uint64_t origin)
      : most_bytes_(most_bytes), origin_(origin), catalogue_(most_bytes / 2) {}

  uint64_t origin() const { return origin_; }
  const LiveCatalogue& catalogue() const { return catalogue_; }
  LiveCatalogue& catalogue() { return catalogue_; }

  // Records must come in the order of their positions.
  void Apply(io::JournalRecord record);

  // Removes a user's events. Applying an erasure does not, since its record holds a tombstone in place of the id.
  void DropEventsOf(const std::string& id);

  // Removes the events with positions from `first` to `last`.
  void DropEventsBetween(uint64_t first, uint64_t last);

  // Whether the record would change nothing: it retries an event that is still in memory or in the trim mark, blocks an
  // item that is blocked, or unblocks one that it has unblocked already.
  bool Holds(const io::JournalRecord& record) const;

  // Whether another mark (a block or an erasure) fits. Marks are never evicted, so they may use only half the memory.
  bool HasRoomForMarks() const;

  // Visits the user's events after `position`, oldest first. Returns whether the server may use what a model knows of
  // this user, given that the model includes the journal up to `position`. After an erasure it may not, until the user
  // has sent a new event and the model includes the erasure.
  bool Read(const std::string& user, uint64_t position, FunctionRef<void(const io::JournalRecord&)> visit) const;

  // Returns how many events Read would visit, but counts no further than `most`.
  int64_t Count(const std::string& user, uint64_t position, int64_t most) const;

  // Whether the user's latest erasure comes after `position`.
  bool WasErased(std::string_view user, uint64_t position = 0) const;

  // Each returns the position of the latest such record, or zero.
  uint64_t latest_erasure() const { return latest_erasure_; }
  uint64_t latest_eviction() const { return latest_eviction_; }  // An event that has left memory to make room.
  uint64_t latest_trimmed() const { return latest_trimmed_; }    // A record that the trim mark stands for.

  bool IsBlocked(const std::string& item) const;

  // Whether the item was ever unblocked here, which lifts a block that came with a model. It remembers the latest
  // kMostUnblocked items.
  bool WasUnblocked(std::string_view item) const;

  // Returns a number that changes whenever the set of blocked items does.
  uint64_t stock_version() const { return stock_version_; }

  // Visits the blocked items that sort after `after`, in byte order, until `visit` returns false.
  void ReadBlocked(const std::string& after, FunctionRef<bool(const std::string&)> visit) const;

  Counts counts() const;

 private:
  using Users = std::unordered_map<std::string, std::list<io::JournalRecord>>;

  struct Erasure {
    uint64_t position = 0;
    bool has_returned = false;
  };

  struct Shard {
    std::mutex mutex;
    Users users;
    std::unordered_map<std::string, Erasure> erasures;  // Keyed by the user's tombstone.
  };

  // The tombstone chooses the shard, since an erasure's record has no id.
  Shard& ShardOf(const std::string& tombstone) const;

  // These require `changes_mutex_`.
  void Add(io::JournalRecord event);
  void SetBlocked(std::string item, bool is_blocked);
  void NoteUnblocked(std::string_view item);  // This also requires `blocked_mutex_`.
  void MarkErased(const io::JournalRecord& erasure);
  void EvictOldest();
  int64_t bytes() const { return event_bytes_ + mark_bytes_ + catalogue_.bytes(); }
  void Discount(const io::JournalRecord& event);

  const int64_t most_bytes_;
  const uint64_t origin_;
  LiveCatalogue catalogue_;

  // A change holds this lock throughout, and takes any other lock after it.
  mutable std::mutex changes_mutex_;
  std::deque<Users::value_type*> arrivals_;  // The user of each event, oldest first.
  std::unordered_set<uint64_t> retry_keys_;
  std::vector<uint64_t> trimmed_retry_keys_;  // Sorted.

  mutable std::array<Shard, 256> shards_;

  mutable std::mutex blocked_mutex_;
  std::set<std::string> blocked_;
  std::unordered_set<uint64_t> unblocked_;  // The hashes of the ids.
  std::deque<uint64_t> unblocked_order_;    // The same, oldest first.

  // Only a change writes these, and they are read without a lock.
  std::atomic<uint64_t> stock_version_ = 0;
  std::atomic<uint64_t> latest_erasure_ = 0;
  std::atomic<uint64_t> latest_eviction_ = 0;
  std::atomic<uint64_t> latest_trimmed_ = 0;
  std::atomic<int64_t> user_count_ = 0;
  std::atomic<int64_t> event_count_ = 0;
  std::atomic<int64_t> blocked_count_ = 0;
  std::atomic<int64_t> erased_count_ = 0;
  std::atomic<int64_t> evicted_count_ = 0;
  std::atomic<int64_t> event_bytes_ = 0;
  std::atomic<int64_t> mark_bytes_ = 0;
};

}  // namespace walnut::serve
