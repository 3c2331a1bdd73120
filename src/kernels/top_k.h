// Each query's best items by dot product, found without storing all the scores.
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

// What is ranked. Its spans have one element for each item, or none.
struct Catalogue {
  MatrixView<const float> items;     // [m, k]
  std::span<const float> scales;     // Multiplies an item's scores; the inverse of its norm gives a cosine.
  std::span<const uint8_t> allowed;  // Zero keeps an item out of every list.

  // A strict total order that ranks items of equal score. Without one, the lower row wins. Called from many threads.
  std::function<bool(int32_t, int32_t)> before;

  const Int8Items* int8_items = nullptr;  // A copy of `items` for a faster scan, if there are no scales.
};

// For each row of `queries` [n, k], its `count` best items, best first, or all there are if those are fewer.
// `excluded` is empty, or holds for each query the items to leave out, in ascending order.
//
// A score is Dot(query, item) of kernels/dot.h, times the item's scale, and a list is exactly the one that sorting all
// such scores would give, so it is the same alone, in any batch and on any number of threads. An item whose score is
// NaN is left out. Runs in parallel, and is at its fastest from 64 queries a thread.
std::vector<std::vector<ScoredItem>> TopK(MatrixView<const float> queries, const Catalogue& catalogue, int64_t count,
                                          std::span<const std::span<const int32_t>> excluded = {});

}  // namespace walnut::kernels
