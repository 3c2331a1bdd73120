#include "serve/live_state.h"

#include <utility>

namespace walnut::serve {
namespace {

using io::JournalRecord;
using io::RecordAction;

// What the containers and the allocator add to a text, rounded up. Each event pays for a user's entry too.
constexpr int64_t kEventOverhead = 440;
constexpr int64_t kMarkOverhead = 112;

int64_t BytesOf(const JournalRecord& event) { return kEventOverhead + TextBytes(event) + std::ssize(event.user); }

}  // namespace

void LiveState::Apply(JournalRecord record) {
  const std::lock_guard lock(mutex_);
  const int64_t block_bytes = kMarkOverhead + std::ssize(record.item);
  switch (record.action) {
    case RecordAction::kEvent:
      Add(std::move(record));
      break;
    case RecordAction::kBlock:
      if (blocked_.insert(std::move(record.item)).second) mark_bytes_ += block_bytes;
      ++stock_version_;
      break;
    case RecordAction::kUnblock:
      if (blocked_.erase(record.item) > 0) mark_bytes_ -= block_bytes;
      ++stock_version_;
      break;
    case RecordAction::kErasure:
      if (erasures_.insert_or_assign(record.user, Erasure{record.position}).second) mark_bytes_ += kMarkOverhead;
      break;
  }
  for (; event_bytes_ + mark_bytes_ > most_bytes_ && !arrivals_.empty(); arrivals_.pop_front(), ++evicted_) {
    Users::value_type& user = *arrivals_.front();
    DropOldest(user);
    if (user.second.empty()) users_.erase(users_.find(user.first));
  }
}

void LiveState::Add(JournalRecord event) {
  if (!event.id.empty() && !retry_keys_.insert(RetryKey(event)).second) return;
  if (const auto erasure = erasures_.find(io::Tombstone(event.user, origin_)); erasure != erasures_.end()) {
    erasure->second.has_returned = true;
  }
  event_bytes_ += BytesOf(event);
  Users::value_type& user = *users_.try_emplace(event.user).first;
  user.second.push_back(std::move(event));
  arrivals_.push_back(&user);
}

void LiveState::DropEventsOf(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto user = users_.find(id);
  if (user == users_.end()) return;
  std::erase(arrivals_, &*user);
  while (!user->second.empty()) DropOldest(*user);
  users_.erase(user);
}

void LiveState::DropOldest(Users::value_type& user) {
  const JournalRecord& event = user.second.front();
  if (!event.id.empty()) retry_keys_.erase(RetryKey(event));
  event_bytes_ -= BytesOf(event);
  user.second.pop_front();
}

bool LiveState::Holds(const JournalRecord& record) const {
  const std::lock_guard lock(mutex_);
  if (record.action == RecordAction::kEvent) return !record.id.empty() && retry_keys_.contains(RetryKey(record));
  return record.action != RecordAction::kErasure &&
         blocked_.contains(record.item) == (record.action == RecordAction::kBlock);
}

bool LiveState::HasRoomForMarks() const {
  const std::lock_guard lock(mutex_);
  return mark_bytes_ < most_bytes_ / 2;
}

bool LiveState::Read(const std::string& user, uint64_t position, FunctionRef<void(const JournalRecord&)> visit) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = users_.find(user); found != users_.end()) {
    const std::list<JournalRecord>& events = found->second;
    auto event = events.end();
    for (int64_t count = 0; count < kMostEventsRead && event != events.begin(); ++count, --event) {
      if (std::prev(event)->position <= position) break;
    }
    for (; event != events.end(); ++event) visit(*event);
  }
  const auto erasure = erasures_.find(io::Tombstone(user, origin_));
  return erasure == erasures_.end() || (erasure->second.has_returned && erasure->second.position <= position);
}

bool LiveState::WasErased(std::string_view user) const {
  const std::lock_guard lock(mutex_);
  return erasures_.contains(io::Tombstone(user, origin_));
}

void LiveState::ReadBlocked(const std::string& after, FunctionRef<bool(const std::string&)> visit) const {
  const std::lock_guard lock(mutex_);
  for (auto item = blocked_.upper_bound(after); item != blocked_.end() && visit(*item);) ++item;
}

LiveState::Counts LiveState::counts() const {
  const std::lock_guard lock(mutex_);
  return {.users = std::ssize(users_),
          .events = std::ssize(arrivals_),
          .blocked_items = std::ssize(blocked_),
          .erased_users = std::ssize(erasures_),
          .bytes = event_bytes_ + mark_bytes_,
          .evicted_events = evicted_};
}

}  // namespace walnut::serve
