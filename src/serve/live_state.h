// What the server has been told since it began: recent events, blocked items and erased users. It is kept by id and
// knows no model, so a reload leaves it as it is.
#pragma once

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

namespace walnut::serve {

// Any thread may call any method.
class LiveState {
 public:
  static constexpr int64_t kMostEventsRead = 10'000;  // Of one user: the latest.

  struct Counts {
    int64_t users = 0;
    int64_t events = 0;
    int64_t blocked_items = 0;
    int64_t erased_users = 0;
    int64_t bytes = 0;
    int64_t evicted_events = 0;
  };

  // Past `most_bytes`, the oldest events go. `origin` is the journal's, or zero.
  LiveState(int64_t most_bytes, uint64_t origin) : most_bytes_(most_bytes), origin_(origin) {}

  uint64_t origin() const { return origin_; }

  // Records must come in the order of their positions.
  void Apply(io::JournalRecord record);

  // An erasure's record cannot do this, since it does not name its user.
  void DropEventsOf(const std::string& id);

  // Whether the record would change nothing: a retry of an event that is held, or a block or an unblock in force.
  bool Holds(const io::JournalRecord& record) const;

  // Blocks and erasures never go, so they may take only half of the memory.
  bool HasRoomForMarks() const;

  // Visits the user's events past `position`, oldest first. Returns whether a model that holds the journal up to there
  // may speak of the user: not after an erasure, until the user has come back and the model has applied the erasure.
  bool Read(const std::string& user, uint64_t position, FunctionRef<void(const io::JournalRecord&)> visit) const;

  bool WasErased(std::string_view user) const;

  // Changes whenever the blocked items do.
  uint64_t stock_version() const { return stock_version_; }

  // In byte order, until `visit` returns false.
  void ReadBlocked(const std::string& after, FunctionRef<bool(const std::string&)> visit) const;

  Counts counts() const;

 private:
  using Users = std::unordered_map<std::string, std::list<io::JournalRecord>>;

  struct Erasure {
    uint64_t position = 0;
    bool has_returned = false;
  };

  void Add(io::JournalRecord event);
  void DropOldest(Users::value_type& user);

  const int64_t most_bytes_;
  const uint64_t origin_;
  std::atomic<uint64_t> stock_version_ = 0;

  mutable std::mutex mutex_;
  Users users_;
  std::deque<Users::value_type*> arrivals_;  // The user of each event, oldest first.
  std::unordered_set<uint64_t> retry_keys_;
  std::set<std::string> blocked_;
  std::unordered_map<std::string, Erasure> erasures_;  // By tombstone.
  int64_t event_bytes_ = 0;
  int64_t mark_bytes_ = 0;
  int64_t evicted_ = 0;
};

}  // namespace walnut::serve
