#include "kernels/int8.h"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.h"
#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/int8-inl.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<float> d;
constexpr int kLanes = kLanesOf<float>;

// Returns x · factor, moved so that dropping the fraction rounds it. Adding a whole half would carry 0.49999997 up
// to 1. No product comes near 127.5, so none needs clamping.
HWY_INLINE hn::Vec<decltype(d)> ReadyToTruncate(hn::Vec<decltype(d)> x, float factor) {
  const auto product = hn::Mul(x, hn::Set(d, factor));
  return hn::Add(product, hn::CopySignToAbs(hn::Set(d, 0x1.fffffep-2f), product));
}

// Returns the scale.
HWY_INLINE float QuantizeRow(std::span<const float> from, int8_t* to) {
  const float range = LargestLane(d, LargestMagnitudes(d, from));
  const float factor = range > 0 ? 127 / range : INFINITY;
  if (!std::isfinite(range) || !std::isfinite(factor)) {
    std::fill_n(to, from.size(), 0);
    return std::isfinite(range) ? 0 : NAN;
  }
  int64_t i = 0;
#if HWY_TARGET == HWY_AVX2  // Highway 1.0.3 narrows one vector at a time, which takes twice the instructions here.
  for (; i + kVectorBytes <= std::ssize(from); i += kVectorBytes) {
    const auto words = [&](int v) HWY_ATTR {
      return _mm256_cvttps_epi32(ReadyToTruncate(hn::LoadU(d, &from[i + v * kLanes]), factor).raw);
    };
    const __m256i mixed =
        _mm256_packs_epi16(_mm256_packs_epi32(words(0), words(1)), _mm256_packs_epi32(words(2), words(3)));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + i),
                        _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }
#endif
  const hn::Rebind<int8_t, decltype(d)> bytes;
  for (; i < std::ssize(from); i += kLanes) {
    const int64_t count = std::ssize(from) - i;
    const auto x = count >= kLanes ? hn::LoadU(d, &from[i]) : LoadFirst(d, &from[i], count);
    const auto rounded = hn::DemoteTo(bytes, hn::ConvertTo(kQuads, ReadyToTruncate(x, factor)));
    count >= kLanes ? hn::StoreU(rounded, bytes, to + i) : StoreFirst(rounded, bytes, to + i, count);
  }
  return range / 127;
}

void Quantize(MatrixView<const float> from, QuantizedRows to) {
  for (int64_t i = 0; i < from.rows(); ++i) {
    to.scales[i] = QuantizeRow(from.Row(i), to.values.Row(i).data());
    std::ranges::fill(to.values.Row(i).subspan(from.cols()), 0);
  }
}

// A product goes by blocks of units, whose weights stay in the cache while every strip of rows meets them.
constexpr int64_t kBlockUnits = PackedInt8::kBlockUnits;
using BlockSums = int32_t[kBlockUnits];

// With 16 registers, the steps of a multiplication leave room for fewer sums than a float tile has.
constexpr int kSums = kAccumulators == 24 ? 24 : 8;

// Calls `body(bytes, offset)` for each vector of a row. The last is padded with zeros.
template <typename Body>
HWY_INLINE void ForEachVector(std::span<const int8_t> row, const Body& body) {
  int64_t p = 0;
  for (; p + kVectorBytes <= std::ssize(row); p += kVectorBytes) body(LoadQuads(&row[p]), p);
  if (p < std::ssize(row)) body(LoadQuads(&row[p], std::ssize(row) - p), p);
}

// Weights as the caller has them, multiplied as dot products with four units at a time.
struct RowMajorWeights {
  static constexpr int kMostRows = std::min(kSums / kDotCols, 4);

  template <class Multiplier, int kRows>
  HWY_NOINLINE void Multiply(MatrixView<const int8_t> x, int64_t first, int64_t count, BlockSums* block) const {
    for (int64_t j = 0; j < count; j += kDotCols) {
      const int8_t* units[kDotCols];  // Where the block ends, its last unit stands in for the missing ones.
      Quads sums[kRows][kDotCols];
      WALNUT_UNROLL for (int c = 0; c < kDotCols; ++c) {
        units[c] = values.Row(first + std::min(j + c, count - 1)).data();
        WALNUT_UNROLL for (int r = 0; r < kRows; ++r) sums[r][c] = hn::Zero(kQuads);
      }
      int64_t p = 0;
      for (; p + kVectorBytes <= x.cols(); p += kVectorBytes) Step<Multiplier>(x, units, p, kVectorBytes, sums);
      if (p < x.cols()) Step<Multiplier>(x, units, p, x.cols() - p, sums);
      WALNUT_UNROLL for (int r = 0; r < kRows; ++r) SumFour(kQuads, sums[r], &block[r][j]);
    }
  }

  template <class Multiplier, int kRows>
  static HWY_INLINE void Step(MatrixView<const int8_t> x, const int8_t* const (&units)[kDotCols], int64_t p,
                              int64_t bytes, Quads (&sums)[kRows][kDotCols]) {
    Quads rows[kRows];
    WALNUT_UNROLL for (int r = 0; r < kRows; ++r) rows[r] = LoadQuads(&x(r, p), bytes);
    WALNUT_UNROLL for (int c = 0; c < kDotCols; ++c) {
      const Multiplier multiplier = {LoadQuads(units[c] + p, bytes)};
      WALNUT_UNROLL for (int r = 0; r < kRows; ++r) sums[r][c] = multiplier.AddTo(sums[r][c], rows[r]);
    }
  }

  MatrixView<const int8_t> values;
};

// Packed weights have a lane for each unit, so nothing is summed across lanes.
struct PanelWeights {
  static constexpr int64_t kQuadBytes = PackedInt8::kPanelUnits * kQuad;

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4
  // These targets split a slice of x ahead. Rows then have no work to share, so a tile is one wide row.
  static constexpr int kMostRows = 1;

  template <class Multiplier, int kRows>
  HWY_NOINLINE void Multiply(MatrixView<const int8_t> x, int64_t first, int64_t count, BlockSums* block) const {
    constexpr int64_t kSlice = 256;  // In quads.
    HWY_ALIGN int32_t magnitudes[kSlice];
    HWY_ALIGN int32_t signs[kSlice];
    for (int64_t begin = 0; begin < quads; begin += kSlice) {
      const int64_t depth = std::min(kSlice, quads - begin);
      ForEachVector(x.Row(0).subspan(begin * kQuad, depth * kQuad), [&](Quads bytes, int64_t p) HWY_ATTR {
        const SplitQuads split = Split(bytes);
        hn::Store(split.magnitudes, kQuads, magnitudes + p / kQuad);
        hn::Store(split.signs, kQuads, signs + p / kQuad);
      });
      for (int64_t j = 0; j < count; j += kSums * kLanes) {
        int32_t* totals = *block + j;
        Quads sums[kSums];
        WALNUT_UNROLL for (int v = 0; v < kSums; ++v) {
          sums[v] = begin == 0 ? hn::Zero(kQuads) : hn::LoadU(kQuads, totals + v * kLanes);
        }
        const int8_t* units = Locate(first + j) + begin * kQuadBytes;
        for (int64_t q = 0; q < depth; ++q, units += kQuadBytes) {
          const SplitQuads quad = {hn::Set(kQuads, magnitudes[q]), hn::Set(kQuads, signs[q])};
          WALNUT_UNROLL for (int v = 0; v < kSums; ++v) {
            sums[v] = Multiplier{LoadQuads(units + Offset(v * kLanes))}.AddTo(sums[v], quad);
          }
        }
        WALNUT_UNROLL for (int v = 0; v < kSums; ++v) hn::StoreU(sums[v], kQuads, totals + v * kLanes);
      }
    }
  }
#else
  static constexpr int kMostRows = std::min(kSums / 2, 6);

  template <class Multiplier, int kRows>
  HWY_NOINLINE void Multiply(MatrixView<const int8_t> x, int64_t first, int64_t count, BlockSums* block) const {
    constexpr int kVectors = kSums / kRows >= 4 ? 4 : 2;
    for (int64_t j = 0; j < count; j += kVectors * kLanes) {
      const int8_t* units[kVectors];
      Quads sums[kRows][kVectors];
      WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) {
        units[v] = Locate(first + j + v * kLanes);
        WALNUT_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = hn::Zero(kQuads);
      }
      for (int64_t q = 0; q < quads; ++q) {
        Quads weights[kVectors];
        WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = LoadQuads(units[v] + q * kQuadBytes);
        WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
          const Quads quad = RepeatQuad(&x(r, q * kQuad));
          WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = Multiplier{weights[v]}.AddTo(sums[r][v], quad);
        }
      }
      WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
        WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[r][v], kQuads, &block[r][j + v * kLanes]);
      }
    }
  }
#endif

  // These find a unit's first quad.
  int64_t Offset(int64_t unit) const {
    return unit / PackedInt8::kPanelUnits * quads * kQuadBytes + unit % PackedInt8::kPanelUnits * kQuad;
  }
  const int8_t* Locate(int64_t unit) const { return panels + Offset(unit); }

  const int8_t* panels;
  int64_t quads;
};

// How much too large a biased multiplier's sums are for this row: its product with weights of zero.
template <class Multiplier>
int32_t BiasOf(std::span<const int8_t> row) {
  if (!Multiplier::kIsBiased) return 0;
  const Multiplier zeros = {hn::Zero(kQuads)};
  Quads sums = hn::Zero(kQuads);
  ForEachVector(row, [&](Quads bytes, int64_t) HWY_ATTR { sums = zeros.AddTo(sums, bytes); });
  return hn::GetLane(hn::SumOfLanes(kQuads, sums));
}

HWY_INLINE void AddScaled(const int32_t* sums, int32_t bias, float scale, std::span<float> out) {
  const auto term = [=](Quads sum) HWY_ATTR {
    return hn::Mul(hn::ConvertTo(d, hn::Sub(sum, hn::Set(kQuads, bias))), hn::Set(d, scale));
  };
  int64_t j = 0;
  for (; j + kLanes <= std::ssize(out); j += kLanes) {
    hn::StoreU(hn::Add(hn::LoadU(d, &out[j]), term(hn::LoadU(kQuads, sums + j))), d, &out[j]);
  }
  if (const int64_t count = std::ssize(out) - j; count > 0) {
    StoreFirst(hn::Add(LoadFirst(d, &out[j], count), term(LoadFirst(kQuads, sums + j, count))), d, &out[j], count);
  }
}

constexpr int64_t kChunkRows = 48;

// For at most kChunkRows rows.
template <class Multiplier, class Weights>
void AddChunk(MatrixView<const int8_t> x, const float* scales, const Weights& weights, float weight_scale,
              MatrixView<float> out) {
  int32_t biases[kChunkRows];
  for (int64_t i = 0; i < x.rows(); ++i) biases[i] = BiasOf<Multiplier>(x.Row(i));
  HWY_ALIGN BlockSums block[kChunkRows];
  for (int64_t first = 0; first < out.cols(); first += kBlockUnits) {
    const int64_t count = std::min(kBlockUnits, out.cols() - first);
    for (int64_t i = 0; i < x.rows(); i += Weights::kMostRows) {
      const MatrixView<const int8_t> strip = x.Rows(i, std::min(i + Weights::kMostRows, x.rows()));
      WithConstant<Weights::kMostRows>(strip.rows(), [&](auto height) {
        weights.template Multiply<Multiplier, decltype(height)::value>(strip, first, count, block + i);
      });
    }
    for (int64_t i = 0; i < x.rows(); ++i) {
      if (scales[i] != 0) AddScaled(block[i], biases[i], scales[i] * weight_scale, out.Row(i).subspan(first, count));
    }
  }
}

template <class Weights>
void AddProduct(QuantizedRows x, const Weights& weights, float weight_scale, MatrixView<float> out) {
  const auto add_chunk = HasDotMultiplier() ? AddChunk<DotMultiplier, Weights> : AddChunk<BaseMultiplier, Weights>;
  for (int64_t i = 0; i < out.rows(); i += kChunkRows) {
    const int64_t end = std::min(i + kChunkRows, out.rows());
    if (std::ranges::count(x.scales.subspan(i, end - i), 0.0f) == end - i) continue;
    add_chunk(x.values.Rows(i, end), &x.scales[i], weights, weight_scale, out.Rows(i, end));
  }
}

void AddRowMajorProduct(QuantizedRows x, QuantizedWeights weights, MatrixView<float> out) {
  AddProduct(x, RowMajorWeights{weights.values}, weights.scale, out);
}

void AddPackedProduct(QuantizedRows x, const PackedInt8& weights, MatrixView<float> out, int64_t first_unit) {
  const PanelWeights all = {weights.data(), weights.quads()};
  AddProduct(x, PanelWeights{all.Locate(first_unit), all.quads}, weights.scale(), out);
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(Quantize);
HWY_EXPORT(AddRowMajorProduct);
HWY_EXPORT(AddPackedProduct);

void Quantize(MatrixView<const float> from, QuantizedRows to) { WALNUT_DISPATCH(Quantize)(from, to); }

PackedInt8::PackedInt8(QuantizedWeights weights, bool transposed) : scale_(weights.scale) {
  const MatrixView values = weights.values;
  const int64_t units = transposed ? values.cols() : values.rows();
  const int64_t depth = transposed ? values.rows() : values.cols();
  quads_ = CeilDiv(depth, kQuad);
  panels_.assign(RoundUp(units, kBlockUnits) * quads_ * kQuad, 0);
  const int64_t unit_stride = transposed ? 1 : values.stride();
  const int64_t depth_stride = transposed ? values.stride() : 1;
  for (int64_t first = 0; depth > 0 && first < units; first += kPanelUnits) {
    const int64_t count = std::min(kPanelUnits, units - first);
    for (int64_t p = 0; p < depth; ++p) {
      const int8_t* from = values.data() + first * unit_stride + p * depth_stride;
      int8_t* to = &panels_[(first * quads_ + p / kQuad * kPanelUnits) * kQuad + p % kQuad];
      for (int64_t unit = 0; unit < count; ++unit) to[unit * kQuad] = from[unit * unit_stride];
    }
  }
}

void AddInt8Product(QuantizedRows x, QuantizedWeights weights, MatrixView<float> out) {
  WALNUT_DISPATCH(AddRowMajorProduct)(x, weights, out);
}

void AddInt8Product(QuantizedRows x, const PackedInt8& weights, MatrixView<float> out, int64_t first_unit) {
  WALNUT_DISPATCH(AddPackedProduct)(x, weights, out, first_unit);
}

}  // namespace walnut::kernels
#endif
