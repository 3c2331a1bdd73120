// The screen for a few queries at a time, whose cost is that of reading the items: it reads a copy in a quarter of the
// bytes. Its bounds are strict, so like that of screen.h it changes the time and never the result.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "kernels/int8.h"
#include "walnut/view.h"

namespace walnut::kernels {

// Never changes, so any number of threads may use it.
class Int8Items {
 public:
  static constexpr int64_t kBlockItems = 256;

  // Whether a copy would be scanned faster. Fewer floats stay in a core's own cache.
  static bool Suits(MatrixView<const float> items) {
    return items.cols() >= 2 * kQuad && items.cols() <= kMostInt8Columns && items.rows() * items.cols() >= 1 << 18;
  }

  // Requires 0 < columns <= kMostInt8Columns. Runs in parallel.
  explicit Int8Items(MatrixView<const float> items);

 private:
  friend class Int8Screen;

  Buffer<float> scales_;  // One for each item, and zeros up to a whole block.
  PackedInt8 values_;
  float largest_scale_ = 0;
};

// One thread's pass over the items, which it borrows.
class Int8Screen {
 public:
  static constexpr int64_t kWords = Int8Items::kBlockItems / 64;

  Int8Screen(const Int8Items& items, MatrixView<const float> queries);

  // Sets bit i of the words of passed[q] unless Dot(query q, item first + i) is certainly below bars[q]. Requires
  // `first` on a block's boundary. Bits past the last item are unspecified. The block at `next` is
  // fetched meanwhile.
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
