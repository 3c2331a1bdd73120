// Cuts a long history to its latest items, so that one user who has everything costs no more than any other.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace walnut::models::neighbours {

inline constexpr int64_t kLongestHistory = 300;

struct DatedItem {
  int32_t item = 0;
  int64_t time = 0;
};

// Returns the positions of the kLongestHistory latest of `items`, or of all if they are fewer, in ascending order.
// Among equal times it draws lots, which depend on the items and the salt.
std::vector<int32_t> LatestPositions(std::span<const DatedItem> items, uint64_t salt = 0);

}  // namespace walnut::models::neighbours
