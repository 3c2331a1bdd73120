// The short forms in which the conjugate-gradient solver reads the fixed side, since memory bandwidth limits it.
#pragma once

#include <cstdint>
#include <span>
#include <variant>

#include "core/arithmetic.h"
#include "walnut/view.h"

namespace walnut::kernels {

// The bits of an IEEE half-precision number.
enum class Half : uint16_t {};

// Row i stands for bytes.Row(i) · scales[i]. The order of a row's bytes depends on the SIMD target.
struct ByteFactors {
  MatrixView<const int8_t> bytes;
  std::span<const float> scales;
};

using RoundedFactors = std::variant<MatrixView<const Half>, ByteFactors>;

// A row of bytes is padded to whole cache lines.
constexpr int64_t ByteWidth(int64_t width) { return RoundUp(width, 64); }

// Sets to = from / unit, rounded. Requires equal shapes, a width that is a multiple of 16, and results within ±65,504.
void RoundToHalves(MatrixView<const float> from, float unit, MatrixView<Half> to);

// The same as ByteFactors, whose error is about 1% of a typical factor of the row. `to` has the ByteWidth.
void RoundToBytes(MatrixView<const float> from, float unit, MatrixView<int8_t> to, std::span<float> scales);

}  // namespace walnut::kernels
