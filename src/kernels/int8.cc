#include "kernels/int8.h"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.h"
#include "core/dispatch.h"
#include "core/prefetch.h"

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

// Highway's conversion also mends overflows on x86, of which there are none here.
HWY_INLINE Quads Truncate(hn::Vec<decltype(d)> x) {
#if HWY_TARGET == HWY_AVX3
  return Quads{_mm512_cvttps_epi32(x.raw)};
#elif HWY_TARGET == HWY_AVX2
  return Quads{_mm256_cvttps_epi32(x.raw)};
#else
  return hn::ConvertTo(kQuads, x);
#endif
}

// Compares magnitudes by their bits, in which a NaN is the largest.
HWY_INLINE hn::Vec<decltype(d)> LargerBits(hn::Vec<decltype(d)> a, hn::Vec<decltype(d)> b) {
  return hn::BitCast(d, hn::Max(hn::BitCast(kQuads, a), hn::BitCast(kQuads, b)));
}

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
// Narrows four vectors to one of bytes. Highway 1.0.3 narrows one at a time, which takes three times the instructions.
HWY_INLINE Quads NarrowFour(Quads v0, Quads v1, Quads v2, Quads v3) {
#if HWY_TARGET == HWY_AVX2
  const Quads mixed{_mm256_packs_epi16(_mm256_packs_epi32(v0.raw, v1.raw), _mm256_packs_epi32(v2.raw, v3.raw))};
  static constexpr int32_t kOrder[] = {0, 4, 1, 5, 2, 6, 3, 7};
#else
  const Quads mixed{_mm512_packs_epi16(_mm512_packs_epi32(v0.raw, v1.raw), _mm512_packs_epi32(v2.raw, v3.raw))};
  static constexpr int32_t kOrder[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
#endif
  return hn::TableLookupLanes(mixed, hn::SetTableIndices(kQuads, kOrder));
}
#endif

// Returns the largest magnitude in the row. A NaN counts as the largest.
HWY_INLINE float RangeOf(std::span<const float> row) {
  auto largest = hn::Zero(d);
  size_t i = 0;
  for (; i + 4 * kLanes <= row.size(); i += 4 * kLanes) {
    const auto pair = [&](size_t at) HWY_ATTR {
      return LargerBits(hn::Abs(hn::LoadU(d, &row[at])), hn::Abs(hn::LoadU(d, &row[at + kLanes])));
    };
    largest = LargerBits(largest, LargerBits(pair(i), pair(i + 2 * kLanes)));
  }
  if (i < row.size()) largest = LargerBits(largest, LargestMagnitudes(d, row.subspan(i)));
  return LargestLane(d, largest);
}

// Returns the scale. `range` is RangeOf(from).
HWY_INLINE float QuantizeRow(std::span<const float> from, float range, [[maybe_unused]] bool is_alone, int8_t* to) {
  const float factor = range > 0 ? 127 / range : INFINITY;
  if (!std::isfinite(range) || !std::isfinite(factor)) {
    std::fill_n(to, from.size(), 0);
    return std::isfinite(range) ? 0 : NAN;
  }
  const auto round = [factor](hn::Vec<decltype(d)> x) HWY_ATTR { return Truncate(ReadyToTruncate(x, factor)); };
  int64_t i = 0;
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  // A lone row gains little, and on Ice Lake its product then runs a tenth slower.
  for (; (HWY_TARGET == HWY_AVX2 || !is_alone) && i + kVectorBytes <= std::ssize(from); i += kVectorBytes) {
    const auto words = [&](int v) HWY_ATTR { return round(hn::LoadU(d, &from[i + v * kLanes])); };
    const hn::ScalableTag<int8_t> whole;
    hn::StoreU(hn::BitCast(whole, NarrowFour(words(0), words(1), words(2), words(3))), whole, to + i);
  }
#endif
  const hn::Rebind<int8_t, decltype(d)> bytes;
  for (; i < std::ssize(from); i += kLanes) {
    const int64_t count = std::ssize(from) - i;
    const auto x = count >= kLanes ? hn::LoadU(d, &from[i]) : LoadFirst(d, &from[i], count);
    const auto rounded = hn::DemoteTo(bytes, round(x));
    count >= kLanes ? hn::StoreU(rounded, bytes, to + i) : StoreFirst(rounded, bytes, to + i, count);
  }
  return range / 127;
}

// Finds the ranges of a few rows before it rounds any, so that the CPU works on several short rows at once.
void Quantize(const MatrixView<const float>& from, const QuantizedRows& to) {
  constexpr int64_t kGroup = 8;
  for (int64_t top = 0; top < from.rows(); top += kGroup) {
    const int64_t count = std::min(kGroup, from.rows() - top);
    float ranges[kGroup];
    for (int64_t i = 0; i < count; ++i) ranges[i] = RangeOf(from.Row(top + i));
    for (int64_t i = 0; i < count; ++i) {
      const std::span row = to.values.Row(top + i);
      to.scales[top + i] = QuantizeRow(from.Row(top + i), ranges[i], from.rows() == 1, row.data());
      std::ranges::fill(row.subspan(from.cols()), 0);
    }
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
  HWY_NOINLINE void Multiply(const MatrixView<const int8_t>& x, int64_t first, int64_t count, BlockSums* block,
                             int64_t /*ahead*/) const {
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
  static HWY_INLINE void Step(const MatrixView<const int8_t>& x, const int8_t* const (&units)[kDotCols], int64_t p,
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
  HWY_NOINLINE void Multiply(const MatrixView<const int8_t>& x, int64_t first, int64_t count, BlockSums* block,
                             int64_t /*ahead*/) const {
    constexpr int64_t kSlice = 256;  // In quads.
    HWY_ALIGN int32_t magnitudes[kSlice];
    HWY_ALIGN int32_t signs[kSlice];
    for (int64_t begin = 0; begin < quads; begin += kSlice) {
      const int64_t depth = std::min(kSlice, quads - begin);
      ForEachVector(x.Row(0).subspan(begin * kQuad, depth * kQuad), [&](Quads bytes, int64_t p) HWY_ATTR {
        const SplitQuads split = Split(bytes);
        hn::Store(split.magnitudes, kQuads, magnitudes + p / kQuad);
        hn::Store(Flipped(split.signs), kQuads, signs + p / kQuad);  // These then restore the weights' bits too.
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

  // A tall tile prefetches a few quads on in its first panel, or in the panel that lies `ahead` bytes beyond that.
  template <class Multiplier, int kRows>
  HWY_NOINLINE void Multiply(const MatrixView<const int8_t>& x, int64_t first, int64_t count, BlockSums* block,
                             int64_t ahead) const {
    constexpr int kVectors = kSums / kRows >= 4 ? 4 : 2;
    for (int64_t j = 0; j < count; j += kVectors * kLanes) {
      Quads sums[kRows][kVectors];
      WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) {
        WALNUT_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = hn::Zero(kQuads);
      }
      const int8_t* units = Locate(first + j);
      const int8_t* const end = x.data() + quads * kQuad;
      _Pragma("GCC unroll 2") for (const int8_t* column = x.data(); column != end;
                                   column += kQuad, units += kQuadBytes) {
        if constexpr (kRows > 3) Prefetch<Cache::kFirst>(units + 4 * kQuadBytes + ahead);
        Quads weights[kVectors];
        WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = Flipped(LoadQuads(units + Offset(v * kLanes)));
        WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
          const Quads quad = RepeatQuad(column + r * x.stride());
          WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = Multiplier{weights[v]}.AddTo(sums[r][v], quad);
        }
      }
      WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
        WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[r][v], kQuads, &block[r][j + v * kLanes]);
      }
    }
  }
#endif

  // Undoes the flip of packing. Where a multiplier flips the same bits again, the compiler drops both.
  static HWY_INLINE Quads Flipped(Quads bytes) {
    constexpr uint32_t kBits = uint32_t{0x01010101} * static_cast<uint8_t>(PackedInt8::kFlippedBits);
    return hn::Xor(bytes, hn::Set(kQuads, static_cast<int32_t>(kBits)));
  }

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
HWY_INLINE int32_t BiasOf(std::span<const int8_t> row) {
  if (!Multiplier::kIsBiased) return 0;
  const Multiplier zeros = {hn::Zero(kQuads)};
  Quads sums = hn::Zero(kQuads);
  ForEachVector(row, [&](Quads bytes, int64_t) HWY_ATTR { sums = zeros.AddTo(sums, bytes); });
  return hn::GetLane(hn::SumOfLanes(kQuads, sums));
}

// Sets `out` to `start` plus the scaled sums. `start` may be `out` itself.
HWY_INLINE void AddScaled(const int32_t* sums, int32_t bias, float scale, const float* start, std::span<float> out) {
  const auto term = [=](Quads sum) HWY_ATTR {
    return hn::Mul(hn::ConvertTo(d, hn::Sub(sum, hn::Set(kQuads, bias))), hn::Set(d, scale));
  };
  int64_t j = 0;
  for (; j + kLanes <= std::ssize(out); j += kLanes) {
    hn::StoreU(hn::Add(hn::LoadU(d, start + j), term(hn::LoadU(kQuads, sums + j))), d, &out[j]);
  }
  if (const int64_t count = std::ssize(out) - j; count > 0) {
    StoreFirst(hn::Add(LoadFirst(d, start + j, count), term(LoadFirst(kQuads, sums + j, count))), d, &out[j], count);
  }
}

constexpr int64_t kChunkRows = 48;

// Sets `out` to `start` plus the product, for at most kChunkRows rows.
template <class Multiplier, class Weights>
void AddChunk(const MatrixView<const int8_t>& x, const float* scales, const Weights& weights, float weight_scale,
              const MatrixView<const float>& start, const MatrixView<float>& out) {
  int32_t biases[kChunkRows];
  for (int64_t i = 0; i < x.rows(); ++i) biases[i] = BiasOf<Multiplier>(x.Row(i));
  const bool is_in_place = start.data() == out.data();
  const bool is_large = x.rows() > Weights::kMostRows && x.cols() * out.cols() > kCachedBytes;
  for (int64_t first = 0; first < out.cols(); first += kBlockUnits) {
    const int64_t count = std::min(kBlockUnits, out.cols() - first);
    for (int64_t top = 0; top < x.rows(); top += Weights::kMostRows) {
      // The first strip would wait for weights from beyond the L2 cache, and the others would leave memory idle. So
      // each strip fetches one panel of the next block.
      const int64_t panel = top / Weights::kMostRows * PackedInt8::kPanelUnits;
      const bool fetches = is_large && panel < kBlockUnits && first + kBlockUnits < out.cols();
      const int64_t ahead = fetches ? (kBlockUnits + panel) * x.cols() : 0;
      const int64_t rows = std::min<int64_t>(Weights::kMostRows, x.rows() - top);
      HWY_ALIGN BlockSums block[Weights::kMostRows];
      WithConstant<Weights::kMostRows>(rows, [&](auto height) HWY_ATTR {
        constexpr int kRows = decltype(height)::value;
        if (!is_in_place) PrefetchTile<kRows, kBlockUnits / kLine<float>>(&out(top, first), out.stride());
        weights.template Multiply<Multiplier, kRows>(x.Rows(top, top + kRows), first, count, block, ahead);
      });
      for (int64_t i = top; i < top + rows; ++i) {
        const std::span row = out.Row(i).subspan(first, count);
        if (scales[i] != 0) {
          AddScaled(block[i - top], biases[i], scales[i] * weight_scale, &start(i, first), row);
        } else if (!is_in_place) {
          std::copy_n(&start(i, first), count, row.data());
        }
      }
    }
  }
}

template <class Weights>
void AddProduct(const QuantizedRows& x, const Weights& weights, float weight_scale,
                const MatrixView<const float>& start, const MatrixView<float>& out) {
  const auto add_chunk = HasDotMultiplier() ? AddChunk<DotMultiplier, Weights> : AddChunk<BaseMultiplier, Weights>;
  for (int64_t i = 0; i < out.rows(); i += kChunkRows) {
    const int64_t end = std::min(i + kChunkRows, out.rows());
    if (start.data() == out.data() && std::ranges::count(x.scales.subspan(i, end - i), 0.0f) == end - i) continue;
    add_chunk(x.values.Rows(i, end), &x.scales[i], weights, weight_scale, start.Rows(i, end), out.Rows(i, end));
  }
}

void AddRowMajorProduct(const QuantizedRows& x, const QuantizedWeights& weights, const MatrixView<float>& out) {
  AddProduct(x, RowMajorWeights{weights.values}, weights.scale, out, out);
}

void AddPackedProduct(const QuantizedRows& x, const PackedInt8& weights, const MatrixView<const float>& start,
                      const MatrixView<float>& out, int64_t first_unit) {
  const PanelWeights all = {weights.data(), weights.quads()};
  AddProduct(x, PanelWeights{all.Locate(first_unit), all.quads}, weights.scale(), start, out);
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(Quantize);
HWY_EXPORT(AddRowMajorProduct);
HWY_EXPORT(AddPackedProduct);

void Quantize(const MatrixView<const float>& from, const QuantizedRows& to) { WALNUT_DISPATCH(Quantize)(from, to); }

PackedInt8::PackedInt8(QuantizedWeights weights, bool transposed) : scale_(weights.scale) {
  const MatrixView values = weights.values;
  const int64_t units = transposed ? values.cols() : values.rows();
  const int64_t depth = transposed ? values.rows() : values.cols();
  quads_ = CeilDiv(depth, kQuad);
  panels_.assign(RoundUp(units, kBlockUnits) * quads_ * kQuad, kFlippedBits);
  const int64_t unit_stride = transposed ? 1 : values.stride();
  const int64_t depth_stride = transposed ? values.stride() : 1;
  for (int64_t first = 0; depth > 0 && first < units; first += kPanelUnits) {
    const int64_t count = std::min(kPanelUnits, units - first);
    for (int64_t p = 0; p < depth; ++p) {
      const int8_t* from = values.data() + first * unit_stride + p * depth_stride;
      int8_t* to = &panels_[(first * quads_ + p / kQuad * kPanelUnits) * kQuad + p % kQuad];
      for (int64_t unit = 0; unit < count; ++unit)
        to[unit * kQuad] = static_cast<int8_t>(from[unit * unit_stride] ^ kFlippedBits);
    }
  }
}

void AddInt8Product(const QuantizedRows& x, const QuantizedWeights& weights, const MatrixView<float>& out) {
  WALNUT_DISPATCH(AddRowMajorProduct)(x, weights, out);
}

void AddInt8Product(const QuantizedRows& x, const PackedInt8& weights, const MatrixView<float>& out,
                    int64_t first_unit) {
  WALNUT_DISPATCH(AddPackedProduct)(x, weights, out, out, first_unit);
}

void AddInt8ProductToBias(const QuantizedRows& x, const PackedInt8& weights, std::span<const float> bias,
                          const MatrixView<float>& out, int64_t first_unit) {
  WALNUT_DISPATCH(AddPackedProduct)(x, weights, {bias.data(), out.rows(), out.cols(), /*stride=*/0}, out, first_unit);
}

}  // namespace walnut::kernels
#endif
