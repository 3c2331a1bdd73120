#include "serve/trim_plan.h"

#include <algorithm>
#include <deque>
#include <vector>

namespace walnut::serve {

TrimPlan::TrimPlan(const std::filesystem::path& journal, uint64_t position, const LiveState& live)
    : position_(position) {
  using enum io::RecordAction;
  constexpr size_t kMostRetryKeys = 100'000;
  uint64_t latest_trimmed = 0;
  std::vector<uint64_t> earlier_keys;
  std::deque<uint64_t> keys;
  std::unordered_set<std::string> returned;
  io::JournalReader(journal).Read([&](const io::JournalRecord& record) {
    if (record.action == kErasure || (record.position > position && record.action != kTrimMark)) return;
    if (record.action == kTrimMark) {
      latest_trimmed = std::max(latest_trimmed, record.position);
      earlier_keys = io::RetryKeysOf(record);
    } else if (record.action == kBlock || record.action == kUnblock) {
      removes_any_ |= !latest_blocks_.insert_or_assign(record.item, record.position).second;
    } else if (record.action == kEvent && live.WasErased(record.user) && returned.insert(record.user).second) {
      spared_events_.insert(record.position);
    } else {
      removes_any_ = true;
      latest_trimmed = std::max(latest_trimmed, record.position);
      if (!record.id.empty()) keys.push_back(io::RetryKey(record));
      if (keys.size() > kMostRetryKeys) keys.pop_front();
    }
  });
  const auto room = static_cast<ptrdiff_t>(std::min(earlier_keys.size(), kMostRetryKeys - keys.size()));
  keys.insert(keys.begin(), earlier_keys.end() - room, earlier_keys.end());
  if (latest_trimmed > 0) mark_ = io::TrimMark(latest_trimmed, std::vector(keys.begin(), keys.end()));
}

bool TrimPlan::Keeps(const io::JournalRecord& record) const {
  using enum io::RecordAction;
  if (record.action == kTrimMark) return false;
  if (record.position > position_ || record.action == kErasure) return true;
  if (record.action == kBlock || record.action == kUnblock) {
    const auto latest = latest_blocks_.find(record.item);
    return latest == latest_blocks_.end() || record.position >= latest->second;
  }
  return spared_events_.contains(record.position);
}

}  // namespace walnut::serve
