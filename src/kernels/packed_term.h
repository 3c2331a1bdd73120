// One term of a layer, x · weights, whose weights are packed. Its rows are prepared once for all bands of the output.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/buffer.h"
#include "kernels/int8.h"
#include "kernels/matmul.h"

namespace walnut::kernels {

// A term takes at most MostRows rows, and borrows its arguments. AddTo adds the product to `band`, which holds the
// units from `first_unit` on, a multiple of 64. Rows with no columns add nothing.
template <typename Weights>
class PackedTerm;

template <>
class PackedTerm<PackedMatrix<float>> {
 public:
  static constexpr int64_t kWeightBytes = sizeof(float);
  static int64_t MostRows(const PackedMatrix<float>& /*weights*/) { return INT64_MAX; }

  PackedTerm(const MatrixView<const float>& x, const PackedMatrix<float>& weights) : x_(x), weights_(weights) {}

  void AddTo(const MatrixView<float>& band, int64_t first_unit) const {
    if (x_.cols() > 0) MatMul(x_, weights_, band, Write::kAccumulate, first_unit);
  }

 private:
  MatrixView<const float> x_;
  const PackedMatrix<float>& weights_;
};

// Quantises the rows into its own storage, unless a single row is too wide for that.
template <>
class PackedTerm<PackedInt8> {
 public:
  static constexpr int64_t kWeightBytes = 1;
  static int64_t MostRows(const PackedInt8& weights) {
    const int64_t width = weights.quads() * kQuad;
    return width * kMostRows <= kBytes ? kMostRows : std::max<int64_t>(kBytes / width, 1);
  }

  PackedTerm(const MatrixView<const float>& x, const PackedInt8& weights) : weights_(weights) {
    if (x.cols() == 0) return;
    const int64_t width = weights.quads() * kQuad;
    if (width > kBytes) one_wide_row_.resize(width);
    rows_ = {{width > kBytes ? one_wide_row_.data() : values_, x.rows(), width}, std::span(scales_, x.rows())};
    Quantize(x, rows_);
  }
  PackedTerm(const PackedTerm&) = delete;
  PackedTerm& operator=(const PackedTerm&) = delete;

  void AddTo(const MatrixView<float>& band, int64_t first_unit) const {
    if (!rows_.values.empty()) AddInt8Product(rows_, weights_, band, first_unit);
  }

  const QuantizedRows& rows() const { return rows_; }

 private:
  static constexpr int64_t kBytes = 32'768;
  static constexpr int64_t kMostRows = 48;

  alignas(kAlignment) int8_t values_[kBytes];
  float scales_[kMostRows];
  Buffer<int8_t> one_wide_row_;
  QuantizedRows rows_;
  const PackedInt8& weights_;
};

}  // namespace walnut::kernels
