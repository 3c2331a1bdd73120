// The fast, approximate half of a top-K search: it tells which few scores deserve to be computed exactly.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/matmul.h"
#include "walnut/view.h"

namespace walnut::kernels {

// One bit of a mask for each.
inline constexpr int64_t kScreenQueries = 64;

// Sets bit q of passed[i] unless scales[i] * (items[i] · query q) is below bars[q]; a NaN bar passes everything. The
// queries are the columns of `queries`, and bits past the last are unspecified. Empty `scales` are all 1. Scores never
// leave the registers.
void Screen(MatrixView<const float> items, std::span<const float> scales, const PackedMatrix<float>& queries,
            std::span<const float, kScreenQueries> bars, std::span<uint64_t> passed);

// Bounds how far Screen's score of an item can lie from the one that Dot gives, whatever order either sums in.
class ScreenError {
 public:
  ScreenError(MatrixView<const float> items, std::span<const float> scales);

  // Infinite if a score might overflow, or if anything is not finite.
  float For(std::span<const float> query) const;

  struct Extremes {
    float element = 0;
    float scale = 0;
    float scaled_element = 0;
  };

 private:
  Extremes largest_;  // In magnitude, over all items.
};

}  // namespace walnut::kernels
