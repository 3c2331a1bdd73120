#include "models/kinds/neighbours/latest_items.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "core/hash.h"

namespace walnut::models::neighbours {

std::vector<int32_t> LatestPositions(std::span<const DatedItem> items, uint64_t salt) {
  std::vector<int32_t> positions(items.size());
  std::iota(positions.begin(), positions.end(), 0);
  if (std::ssize(items) <= kLongestHistory) return positions;
  const auto lateness = [&](int32_t at) { return std::pair(items[at].time, Mix(salt + items[at].item)); };
  std::ranges::nth_element(positions, positions.begin() + kLongestHistory, std::greater(), lateness);
  positions.resize(kLongestHistory);
  std::ranges::sort(positions);
  return positions;
}

}  // namespace walnut::models::neighbours
