#include "serve/live_state.h"

#include <algorithm>
#include <utility>

#include "core/hash.h"

namespace walnut::serve {
namespace {

using io::JournalRecord;
using io::RecordAction;

// What the containers and the allocator add to a text, rounded up. Each event pays for a user's entry too.
constexpr int64_t kEventOverhead = 464;
constexpr int64_t kMarkOverhead = 112;

int64_t BytesOf(const JournalRecord& event) { return kEventOverhead + TextBytes(event) + std::ssize(event.user); }

// Returns the first of the latest events that come after `position`, of which it takes no more than `most`.
auto FirstAfter(const std::list<JournalRecord>& events, uint64_t position, int64_t most) {
  auto event = events.end();
  for (int64_t count = 0; count < most && event != events.begin(); ++count, --event) {
    if (std::prev(event)->position <= position) break;
  }
  return event;
}

}  // namespace

LiveState::Shard& LiveState::ShardOf(const std::string& tombstone) const {
  return shards_[std::hash<std::string>()(tombstone) % shards_.size()];
}

void LiveState::Apply(JournalRecord record) {
  const std::lock_guard lock(changes_mutex_);
  switch (record.action) {
    case RecordAction::kEvent:
      Add(std::move(record));
      break;
    case RecordAction::kBlock:
    case RecordAction::kUnblock:
      SetBlocked(std::move(record.item), record.action == RecordAction::kBlock);
      break;
    case RecordAction::kErasure:
      MarkErased(record);
      break;
    case RecordAction::kItemChange:
      catalogue_.Apply(record);
      break;
    case RecordAction::kTrimMark:
      trimmed_retry_keys_ = io::RetryKeysOf(record);
      std::ranges::sort(trimmed_retry_keys_);
      latest_trimmed_ = record.position;
      break;
  }
  while (bytes() > most_bytes_ && !arrivals_.empty()) EvictOldest();
}

void LiveState::Add(JournalRecord event) {
  if (!event.id.empty() && !retry_keys_.insert(RetryKey(event)).second) return;
  const std::string tombstone = io::Tombstone(event.user, origin_);
  Shard& shard = ShardOf(tombstone);
  const std::lock_guard lock(shard.mutex);
  if (const auto erasure = shard.erasures.find(tombstone); erasure != shard.erasures.end()) {
    erasure->second.has_returned = true;
  }
  const auto [user, is_new] = shard.users.try_emplace(event.user);
  if (is_new) ++user_count_;
  user->second.push_back(std::move(event));
  arrivals_.push_back(&*user);
  event_bytes_ += BytesOf(user->second.back());
  ++event_count_;
}

void LiveState::SetBlocked(std::string item, bool is_blocked) {
  const int64_t bytes = kMarkOverhead + std::ssize(item);
  const std::lock_guard lock(blocked_mutex_);
  if (!is_blocked) {
    if (blocked_.erase(item) > 0) mark_bytes_ -= bytes;
    NoteUnblocked(item);
  } else if (blocked_.insert(std::move(item)).second) {
    mark_bytes_ += bytes;
  }
  blocked_count_ = std::ssize(blocked_);
  ++stock_version_;
}

void LiveState::NoteUnblocked(std::string_view item) {
  if (unblocked_.insert(Hash(item)).second) unblocked_order_.push_back(Hash(item));
  if (unblocked_order_.size() <= kMostUnblocked) return;
  unblocked_.erase(unblocked_order_.front());
  unblocked_order_.pop_front();
}

void LiveState::MarkErased(const JournalRecord& erasure) {
  Shard& shard = ShardOf(erasure.user);
  const std::lock_guard lock(shard.mutex);
  const bool is_new = shard.erasures.insert_or_assign(erasure.user, Erasure{erasure.position}).second;
  latest_erasure_ = erasure.position;
  if (!is_new) return;
  mark_bytes_ += kMarkOverhead;
  ++erased_count_;
}

void LiveState::EvictOldest() {
  auto& [id, events] = *arrivals_.front();
  Shard& shard = ShardOf(io::Tombstone(id, origin_));
  const std::lock_guard lock(shard.mutex);
  latest_eviction_ = events.front().position;
  Discount(events.front());
  events.pop_front();
  arrivals_.pop_front();
  ++evicted_count_;
  if (!events.empty()) return;
  shard.users.erase(shard.users.find(id));
  --user_count_;
}

void LiveState::DropEventsOf(const std::string& id) {
  const std::lock_guard lock(changes_mutex_);
  Shard& shard = ShardOf(io::Tombstone(id, origin_));
  const auto user = shard.users.find(id);  // Only a change alters the shard, so reading it needs no second lock.
  if (user == shard.users.end()) return;
  std::erase(arrivals_, &*user);
  for (const JournalRecord& event : user->second) Discount(event);
  --user_count_;
  Users::node_type removed;  // Its events are freed after the shard is unlocked.
  const std::lock_guard shard_lock(shard.mutex);
  removed = shard.users.extract(user);
}

// The arrivals are in the order of their positions, so those that go stand together.
void LiveState::DropEventsBetween(uint64_t first, uint64_t last) {
  const std::lock_guard lock(changes_mutex_);
  int64_t earlier = 0;
  int64_t dropped = 0;
  for (Shard& shard : shards_) {
    const std::lock_guard shard_lock(shard.mutex);
    for (auto& [id, events] : shard.users) {
      auto event = events.begin();
      for (; event != events.end() && event->position < first; ++event) ++earlier;
      for (; event != events.end() && event->position <= last; event = events.erase(event), ++dropped) Discount(*event);
    }
    user_count_ -=
        static_cast<int64_t>(std::erase_if(shard.users, [](const auto& user) { return user.second.empty(); }));
  }
  arrivals_.erase(arrivals_.begin() + earlier, arrivals_.begin() + earlier + dropped);
}

// Takes an event that is leaving out of the totals and the retry keys.
void LiveState::Discount(const JournalRecord& event) {
  if (!event.id.empty()) retry_keys_.erase(RetryKey(event));
  event_bytes_ -= BytesOf(event);
  --event_count_;
}

bool LiveState::Holds(const JournalRecord& record) const {
  const std::lock_guard lock(changes_mutex_);
  if (record.action == RecordAction::kEvent) {
    if (record.id.empty()) return false;
    const uint64_t key = RetryKey(record);
    return retry_keys_.contains(key) || std::ranges::binary_search(trimmed_retry_keys_, key);
  }
  if (record.action == RecordAction::kBlock) return blocked_.contains(record.item);
  return record.action == RecordAction::kUnblock && !blocked_.contains(record.item) && WasUnblocked(record.item);
}

bool LiveState::IsBlocked(const std::string& item) const {
  const std::lock_guard lock(blocked_mutex_);
  return blocked_.contains(item);
}

bool LiveState::WasUnblocked(std::string_view item) const {
  const std::lock_guard lock(blocked_mutex_);
  return unblocked_.contains(Hash(item));
}

bool LiveState::HasRoomForMarks() const { return mark_bytes_ < most_bytes_ / 2; }

bool LiveState::Read(const std::string& user, uint64_t position, FunctionRef<void(const JournalRecord&)> visit) const {
  const std::string tombstone = io::Tombstone(user, origin_);
  Shard& shard = ShardOf(tombstone);
  const std::lock_guard lock(shard.mutex);
  if (const auto found = shard.users.find(user); found != shard.users.end()) {
    const std::list<JournalRecord>& events = found->second;
    std::for_each(FirstAfter(events, position, kMostEventsRead), events.end(), visit);
  }
  const auto erasure = shard.erasures.find(tombstone);
  return erasure == shard.erasures.end() || (erasure->second.has_returned && erasure->second.position <= position);
}

int64_t LiveState::Count(const std::string& user, uint64_t position, int64_t most) const {
  Shard& shard = ShardOf(io::Tombstone(user, origin_));
  const std::lock_guard lock(shard.mutex);
  const auto found = shard.users.find(user);
  if (found == shard.users.end()) return 0;
  const std::list<JournalRecord>& events = found->second;
  return std::distance(FirstAfter(events, position, std::min(most, kMostEventsRead)), events.end());
}

bool LiveState::WasErased(std::string_view user, uint64_t position) const {
  const std::string tombstone = io::Tombstone(user, origin_);
  Shard& shard = ShardOf(tombstone);
  const std::lock_guard lock(shard.mutex);
  const auto erasure = shard.erasures.find(tombstone);
  return erasure != shard.erasures.end() && erasure->second.position > position;
}

void LiveState::ReadBlocked(const std::string& after, FunctionRef<bool(const std::string&)> visit) const {
  const std::lock_guard lock(blocked_mutex_);
  for (auto item = blocked_.upper_bound(after); item != blocked_.end() && visit(*item);) ++item;
}

LiveState::Counts LiveState::counts() const {
  return {.users = user_count_,
          .events = event_count_,
          .blocked_items = blocked_count_,
          .erased_users = erased_count_,
          .bytes = bytes(),
          .evicted_events = evicted_count_,
          .changed_items = catalogue_.items()};
}

}  // namespace walnut::serve
