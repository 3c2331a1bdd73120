#include "data/clock.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "data/event_log.h"

namespace walnut::data {

bool AreOnOneClock(std::span<const int64_t> times) {
  const auto [first, last] = TimeRange(times);
  const int64_t middle = std::midpoint(first, last);
  return 10 * std::ranges::count_if(times, [&](int64_t time) { return time > middle; }) >= std::ssize(times);
}

double SpanSeconds(std::span<const int64_t> times) {
  const auto [first, last] = TimeRange(times);
  std::vector<int64_t> ordered(times.begin(), times.end());
  const auto early = ordered.begin() + std::ssize(ordered) / 20;
  std::ranges::nth_element(ordered, early);
  return static_cast<double>(std::min(last - first, 2 * (last - *early))) / kMicrosPerSecond;
}

}  // namespace walnut::data
