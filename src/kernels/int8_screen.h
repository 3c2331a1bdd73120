// The top-K screen for a few queries at a time. Such a scan is bound by reading the items, so it reads an int8 copy, a
// quarter of their size. Its error bounds are strict, so like screen.h it affects only the time and never the result.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "kernels/int8.h"
#include "walnut/view.h"

namespace walnut::kernels {

// An int8 copy of the item vectors. It is immutable, so any number of threads may use it.
class Int8Items {
 public:
  static constexpr int64_t kBlockItems = 256;

  // Returns whether an int8 copy would be faster to scan. A small float matrix already fits in a core's own cache.
  static bool Suits(MatrixView<const float> items) {
    return items.cols() >= 2 * kQuad && items.cols() <= kMostInt8Columns && items.rows() * items.cols() >= 1 << 18;
  }

  // Quantises the items in parallel. Requires 0 < columns <= kMostInt8Columns.
  explicit Int8Items(MatrixView<const float> items);

 private:
  friend class Int8Screen;

  Buffer<float> scales_;  // One scale for each item, padded with zeros to a whole block.
  PackedInt8 values_;
  float largest_scale_ = 0;
};

// Screens blocks of items against a few queries. It borrows the items, and each thread needs its own Int8Screen.
class Int8Screen {
 public:
  static constexpr int64_t kWords = Int8Items::kBlockItems / 64;

  Int8Screen(const Int8Items& items, MatrixView<const float> queries);

  // Screens the block of items that starts at `first`, a multiple of kBlockItems, and prefetches the block at `next`.
  // Sets bit i of the words of passed[q] unless Dot(query q, item first + i) is certainly below the threshold bars[q].
  // Bits past the last item are unspecified.
  void Screen(int64_t first, int64_t next, std::span<const float> bars, MatrixView<uint64_t> passed);

 private:
  // An item's score is at most (its product with the query + relative) · its scale + absolute.
  struct Margin {
    float relative;
    float absolute;
  };

  const Int8Items& items_;
  Matrix<int8_t> values_;
  std::vector<float> scales_;
  std::vector<Margin> margins_;
  Matrix<float> products_;  // [queries, kBlockItems]. Zero between calls.
};

}  // namespace walnut::kernels
