// Quantisation, and products of int8 rows with int8 weights. Every SIMD target gives the same bits. These kernels run
// on the calling thread, and only packing uses the heap.
#pragma once

#include <cstdint>
#include <span>

#include "core/buffer.h"
#include "walnut/rnn.h"

namespace walnut::kernels {

// The largest number of columns whose sum fits an int32 even if every product is 128 · 127.
inline constexpr int64_t kMostInt8Columns = 132'104;

// The SIMD instructions sum the products of this many adjacent columns, a quad, into one 32-bit lane.
inline constexpr int64_t kQuad = 4;

// Row i stands for values[i] · scales[i].
struct QuantizedRows {
  MatrixView<int8_t> values;
  std::span<float> scales;
};

// Quantises each row separately. Let `range` be the row's largest magnitude: an element x becomes x · (127 / range),
// with halves rounded away from zero, and the scale is range / 127. A row whose range is zero, or too small to divide
// by, gets zeros and the scale 0. A row that is not finite gets zeros and the scale NaN. `to` may have more columns
// than `from`; they become zero.
void Quantize(const MatrixView<const float>& from, const QuantizedRows& to);

// A copy of int8 weights in the order that a product reads them. The layout is the same for every SIMD target.
class PackedInt8 {
 public:
  static constexpr int64_t kPanelUnits = 16;
  static constexpr int64_t kBlockUnits = 64;  // The units are padded with zeros to a multiple of this.

  // Each weight is stored with these bits flipped. On x86 that adds 128, since VNNI multiplies unsigned bytes.
#ifdef __x86_64__
  static constexpr int8_t kFlippedBits = INT8_MIN;
#else
  static constexpr int8_t kFlippedBits = 0;
#endif

  // The weights have a row for each unit or, if `transposed`, a column.
  explicit PackedInt8(QuantizedWeights weights, bool transposed = false);

  int64_t quads() const { return quads_; }
  float scale() const { return scale_; }
  const int8_t* data() const { return panels_.data(); }  // [panel][quad][kPanelUnits][kQuad]

 private:
  int64_t quads_ = 0;
  float scale_;
  Buffer<int8_t> panels_;
};

// out[i][u] += float(x[i] · weights[u]) · (x's scale i · the weights' scale), but a row whose scale is 0 adds nothing.
// Requires x [m, k] from Quantize, weights [n, k] with 0 < k <= kMostInt8Columns, and out [m, n]. With packed weights,
// x must be padded to whole quads, and `out` may cover only units from `first_unit` on, a multiple of kBlockUnits.
void AddInt8Product(const QuantizedRows& x, const QuantizedWeights& weights, const MatrixView<float>& out);
void AddInt8Product(const QuantizedRows& x, const PackedInt8& weights, const MatrixView<float>& out,
                    int64_t first_unit = 0);

// Works like the packed AddInt8Product on an `out` whose every row holds `bias` [n], but never reads `out`.
void AddInt8ProductToBias(const QuantizedRows& x, const PackedInt8& weights, std::span<const float> bias,
                          const MatrixView<float>& out, int64_t first_unit);

}  // namespace walnut::kernels
