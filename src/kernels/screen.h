// The fast, approximate first pass of a top-K search. It finds the few items whose scores must be computed exactly.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/matmul.h"
#include "walnut/view.h"

namespace walnut::kernels {

// The most queries that Screen takes at once. Each has one bit of a 64-bit mask.
inline constexpr int64_t kScreenQueries = 64;

// Sets bit q of passed[i] unless scales[i] * (items[i] · query q) is below the threshold bars[q]. A NaN threshold
// passes every item. The queries are the columns of `queries`, and bits past the last query are unspecified. Empty
// `scales` means that all are 1. The scores are never written to memory.
void Screen(MatrixView<const float> items, std::span<const float> scales, const PackedMatrix<float>& queries,
            std::span<const float, kScreenQueries> bars, std::span<uint64_t> passed);

// Bounds how far Screen's score of an item can lie from the one that Dot gives, whatever order either sums in.
class ScreenError {
 public:
  ScreenError(MatrixView<const float> items, std::span<const float> scales);

  // Returns the bound for this query. It is infinite if a score might overflow, or if any input is not finite.
  float For(std::span<const float> query) const;

  struct Extremes {
    float element = 0;
    float scale = 0;
    float scaled_element = 0;
  };

 private:
  Extremes largest_;  // The largest magnitudes over all items.
};

}  // namespace walnut::kernels
