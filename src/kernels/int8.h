// Quantisation, and products of int8 rows with int8 weights. Every SIMD target gives the same bits. All of it runs on
// the calling thread, and only packing uses the heap.
#pragma once

#include <cstdint>
#include <span>

#include "core/buffer.h"
#include "walnut/rnn.h"

namespace walnut::kernels {

// The most columns for which a sum of 128 · 127 in each fits an int32.
inline constexpr int64_t kMostInt8Columns = 132'104;

// The instructions multiply this many neighbouring columns into one 32-bit lane.
inline constexpr int64_t kQuad = 4;

// Row i stands for values[i] · scales[i].
struct QuantizedRows {
  MatrixView<int8_t> values;
  std::span<float> scales;
};

// With `range` a row's largest magnitude, an element becomes x · (127 / range), halves rounded away from zero, and the
// scale range / 127. A row whose range is zero, or too small to divide by, gets zeros and the scale 0, and one that is
// not finite gets zeros and the scale NaN. `to` may have more columns than `from`; they become zero.
void Quantize(MatrixView<const float> from, QuantizedRows to);

// Weights in the order that a product reads them, the same for every SIMD target.
class PackedInt8 {
 public:
  static constexpr int64_t kPanelUnits = 16;
  static constexpr int64_t kBlockUnits = 64;  // The units are padded with zeros to a multiple of this.

  explicit PackedInt8(QuantizedWeights weights);

  int64_t quads() const { return quads_; }
  float scale() const { return scale_; }
  const int8_t* data() const { return panels_.data(); }  // [panel][quad][kPanelUnits][kQuad]

 private:
  int64_t quads_;
  float scale_;
  Buffer<int8_t> panels_;
};

// out[i][u] += float(x[i] · weights[u]) · (x's scale i · the weights' scale), but a row whose scale is 0 adds nothing.
// Requires x [m, k] from Quantize, weights [n, k] with 0 < k <= kMostInt8Columns, and out [m, n]. For packed weights,
// x has whole quads, and `out` may be for the units from `first_unit` on, which is a multiple of kBlockUnits.
void AddInt8Product(QuantizedRows x, QuantizedWeights weights, MatrixView<float> out);
void AddInt8Product(QuantizedRows x, const PackedInt8& weights, MatrixView<float> out, int64_t first_unit = 0);

}  // namespace walnut::kernels
