// An index of the item vectors for a few queries at a time, which int8_screen.h scans.
//
// Such a scan is bound by reading the items, so the index saves reading in two ways. It holds each item's offset from a
// typical item, the centre, in int8, which is a quarter of the size. And it holds the longest offsets first. An item
// scores at most |query| · |offset| more than the centre does, so a scan can stop where the offsets get too short.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "kernels/int8.h"
#include "walnut/view.h"

namespace walnut::kernels {

// Returns a little more than the vector's length, or infinity. The product of two of these is at least the Dot of their
// vectors, in spite of rounding and underflow.
float LengthBound(std::span<const float> vector);

// It is immutable, so any number of threads may use it. An item takes its columns, in whole quads, and 10 bytes more.
class Int8Items {
 public:
  static constexpr int64_t kBlockItems = 256;

  struct Block {
    std::span<const int32_t> rows;  // The items' rows in the float matrix. Only the last block may have fewer.
    const float* scales;            // One for each of kBlockItems places.
    const PackedInt8& values;       // The block is the kBlockItems units from `first_unit` on.
    int64_t first_unit;
    float reach;  // At least the LengthBound of every offset in this block and in all later ones.
  };

  // Returns whether an int8 copy would be faster to scan. A small float matrix already fits in a core's own cache.
  static bool Suits(MatrixView<const float> items) {
    return items.cols() >= 2 * kQuad && items.cols() <= kMostInt8Columns && items.rows() * items.cols() >= 1 << 18;
  }

  // Builds the index in parallel, in time linear in the items. Requires 0 < columns <= kMostInt8Columns.
  explicit Int8Items(MatrixView<const float> items);

  std::span<const float> centre() const { return centre_; }
  float largest_scale() const { return largest_scale_; }
  int64_t blocks() const { return std::ssize(scales_) / kBlockItems; }
  Block block(int64_t index) const;

  // Returns at least the LengthBound of the offset of this row of the float matrix, and at most 1% more.
  float reach(int32_t row) const { return std::bit_cast<float>(uint32_t{grades_[row]} << 16); }

 private:
  void SortByLength(MatrixView<const float> items);
  void PackChunk(MatrixView<const float> items, int64_t begin, int64_t end);

  std::vector<float> centre_;
  Buffer<uint16_t> grades_;  // By row: the leading 16 bits of the reach. There are few enough for a counting sort.
  Buffer<int32_t> rows_;     // The items, longest offset first.
  Buffer<float> scales_;     // In the order of `rows_`, padded with zeros to a whole block.
  float largest_scale_ = 0;

  // The values are packed in chunks, so that threads can share the work and need little memory besides.
  int64_t chunk_items_;
  std::vector<std::optional<PackedInt8>> chunks_;
};

}  // namespace walnut::kernels
