// Finds each query's best items by dot product, without storing all the scores.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "walnut/view.h"

namespace walnut::kernels {

class Int8Items;

struct ScoredItem {
  int32_t item;
  float score;

  bool operator==(const ScoredItem&) const = default;
};

// The items to rank. The scales and each mask are empty, or have one element for each item.
struct Catalogue {
  MatrixView<const float> items;     // [m, k]
  std::span<const float> scales;     // Multiplies an item's scores; the inverse of its norm gives a cosine.
  std::span<const uint8_t> allowed;  // Zero keeps an item out of every list.

  // An optional strict total order that breaks ties; without it, the lower row wins. Many threads call it at once.
  std::function<bool(int32_t, int32_t)> before;

  const Int8Items* int8_items = nullptr;  // An optional index of `items` for a faster scan. It requires no scales.

  std::span<const uint8_t> also_allowed;  // A second mask like `allowed`. An item must pass both.
  std::span<const int32_t> excluded;      // Any number of items to keep out of every list, in ascending order.
};

// Returns the `count` best items for each row of `queries` [n, k], best first, or all eligible items if there are
// fewer. `excluded` is empty, or holds for each query the items to leave out, in ascending order.
//
// A score is Dot(query, item) of kernels/dot.h, times the item's scale. A list is exactly the one that sorting all such
// scores would give, so it is the same alone, in any batch and on any number of threads. An item whose score is NaN is
// left out. Runs in parallel, and is fastest with at least 64 queries per thread.
std::vector<std::vector<ScoredItem>> TopK(MatrixView<const float> queries, const Catalogue& catalogue, int64_t count,
                                          std::span<const std::span<const int32_t>> excluded = {});

}  // namespace walnut::kernels
