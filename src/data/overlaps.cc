#include "data/overlaps.h"

#include <algorithm>
#include <tuple>
#include <unordered_set>
#include <vector>

namespace walnut::data {
namespace {

std::vector<int64_t> EventsOfReturnedPairs(const EventLog& log) {
  const auto pair_of = [&](int64_t event) { return int64_t{log.user[event]} * log.items.size() + log.item[event]; };
  std::unordered_set<int64_t> returned;
  for (int64_t event = 0; event < std::ssize(log.value); ++event) {
    if (log.value[event] < 0) returned.insert(pair_of(event));
  }
  std::vector<int64_t> events;
  for (int64_t event = 0; event < log.size() && !returned.empty(); ++event) {
    if (returned.contains(pair_of(event))) events.push_back(event);
  }
  return events;
}

}  // namespace

void NoteSources(EventLog& log, const Peers& peers) {
  const bool has_returns =
      log.sources.size() > 1 && std::ranges::any_of(log.value, [](float value) { return value < 0; });
  if (!peers.Any(log.has_journal() || has_returns) || log.time.empty()) return;
  log.source.reserve(log.size());
  for (int32_t index = 0; index < std::ssize(log.sources); ++index) log.source.resize(log.sources[index].end, index);
}

// The last copy stays because journals come last, and an update counts a journal's event in more cases than a file's.
int64_t DropOverlapsAroundReturns(EventLog& log) {
  if (log.source.empty() || log.sources.size() < 2) return 0;
  const auto key = [&](int64_t e) { return std::tuple(log.user[e], log.item[e], log.time[e], log.value[e]); };
  std::vector<int64_t> events = EventsOfReturnedPairs(log);
  std::ranges::sort(events, {}, [&](int64_t event) { return std::pair(key(event), -log.source[event]); });
  std::vector<uint8_t> keep(log.size(), 1);
  int64_t dropped = 0;
  for (size_t first = 0, i = 0; i < events.size(); ++i) {
    if (key(events[i]) != key(events[first])) first = i;
    if (log.source[events[i]] == log.source[events[first]]) continue;
    keep[events[i]] = 0;
    ++dropped;
  }
  if (dropped > 0) log = Subset(log, keep);
  return dropped;
}

}  // namespace walnut::data
