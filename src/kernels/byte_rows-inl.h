// How a RowSweep multiplies by factors that are stored as bytes. The other operand is rounded to bytes too, so the
// products are int8 multiplications.

#if defined(WALNUT_KERNELS_BYTE_ROWS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef WALNUT_KERNELS_BYTE_ROWS_INL_H_
#undef WALNUT_KERNELS_BYTE_ROWS_INL_H_
#else
#define WALNUT_KERNELS_BYTE_ROWS_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "core/arithmetic.h"
#include "core/buffer.h"
#include "core/prefetch.h"
#include "kernels/int8-inl.h"
#include "kernels/rounded_factors.h"
#include "kernels/row_sweep-inl.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {

// One vector of bytes stands for four vectors of floats. The bytes are ordered so that GroupByColumn needs no shuffle
// across 128-bit blocks: each block holds the four floats' lanes of that block, one vector after another.
#if HWY_TARGET == HWY_SCALAR

template <int kPart>
HWY_INLINE Quads PlaceBytes(Quads values) {
  return hn::Set(kQuads, static_cast<int32_t>(uint32_t{static_cast<uint8_t>(hn::GetLane(values))} << 8 * kPart));
}

HWY_INLINE void GroupByColumn(const Quads (&rows)[4], Quads (&columns)[4]) {
  for (int part = 0; part < 4; ++part) {
    const auto byte = [&](int row) { return hn::ShiftRightSame(rows[row], 8 * part); };
    columns[part] = hn::Or(hn::Or(PlaceBytes<0>(byte(0)), PlaceBytes<1>(byte(1))),
                           hn::Or(PlaceBytes<2>(byte(2)), PlaceBytes<3>(byte(3))));
  }
}

#else

// Moves the low byte of each lane to its place in a vector of bytes, and clears the other places.
template <int kPart>
HWY_INLINE Quads PlaceBytes(Quads values) {
  alignas(16) static constexpr auto kSources = [] {
    std::array<int32_t, 4> sources = {-1, -1, -1, -1};
    sources[kPart] = 0x0C080400;
    return sources;
  }();
  return hn::TableLookupBytesOr0(values, hn::LoadDup128(kQuads, kSources.data()));
}

// Turns a vector of bytes from each of four rows into four vectors, in which a lane holds one column of those rows.
HWY_INLINE void GroupByColumn(const Quads (&rows)[4], Quads (&columns)[4]) {
  const hn::ScalableTag<int8_t> bytes;
  const hn::ScalableTag<int16_t> pairs;
  const auto lower = [](auto tag, Quads a, Quads b) HWY_ATTR {
    return hn::BitCast(kQuads, hn::InterleaveLower(tag, hn::BitCast(tag, a), hn::BitCast(tag, b)));
  };
  const auto upper = [](auto tag, Quads a, Quads b) HWY_ATTR {
    return hn::BitCast(kQuads, hn::InterleaveUpper(tag, hn::BitCast(tag, a), hn::BitCast(tag, b)));
  };
  const Quads first_lower = lower(bytes, rows[0], rows[1]);
  const Quads last_lower = lower(bytes, rows[2], rows[3]);
  const Quads first_upper = upper(bytes, rows[0], rows[1]);
  const Quads last_upper = upper(bytes, rows[2], rows[3]);
  columns[0] = lower(pairs, first_lower, last_lower);
  columns[1] = upper(pairs, first_lower, last_lower);
  columns[2] = lower(pairs, first_upper, last_upper);
  columns[3] = upper(pairs, first_upper, last_upper);
}

#endif

// Returns the value that a byte of 1 must stand for, if the largest of `values` is to become 127.
HWY_INLINE float ByteUnit(std::span<const float> values) {
  constexpr hn::ScalableTag<float> d;
  return std::max(LargestLane(d, LargestMagnitudes(d, values)), 1e-30F) * (1.0F / 127);
}

// Rounds a row, whose length is a multiple of 16, into its ByteWidth of bytes. Returns what a byte of 1 stands for.
HWY_INLINE float RoundRow(std::span<const float> row, int8_t* bytes) {
  constexpr hn::ScalableTag<float> d;
  const float unit = ByteUnit(row);
  const auto inverse = hn::Set(d, 1 / unit);
  for (int64_t i = 0; i < ByteWidth(std::ssize(row)); i += kVectorBytes) {
    const auto part = [&](int64_t index) HWY_ATTR {
      const int64_t from = i + index * kLanesOf<float>;
      return from < std::ssize(row) ? hn::NearestInt(hn::Mul(hn::LoadU(d, &row[from]), inverse)) : hn::Zero(kQuads);
    };
    const Quads placed = hn::Or(hn::Or(PlaceBytes<0>(part(0)), PlaceBytes<1>(part(1))),
                                hn::Or(PlaceBytes<2>(part(2)), PlaceBytes<3>(part(3))));
    hn::StoreU(placed, kQuads, reinterpret_cast<int32_t*>(bytes + i));
  }
  return unit;
}

template <class Multiplier>
class ByteRows {
 public:
  using Element = int8_t;
  using Tag = hn::ScalableTag<float>;
  static constexpr int64_t kMaxBlock = 64;
  static constexpr int64_t kBlockBytes = 16 << 10;

  explicit ByteRows(int64_t width) : width_(width), x_(width) {}

  HWY_INLINE void SetOperand(const float* x) {
    x_unit_ = RoundRow({x, x_.size()}, x_.data());
    x_bias_ = hn::Zero(kQuads);
    for (int64_t i = 0; i < width_; i += kVectorBytes) x_bias_ = AddBias(x_bias_, LoadQuads(&x_[i]));
    x_bias_ = hn::SumOfLanes(kQuads, x_bias_);
  }

  template <bool kPrefetches>
  HWY_INLINE void Score(const int8_t* const* rows, int64_t count, float* scores) {
    const int8_t* x = x_.data();
    const int64_t width = width_;
    for (int64_t first = 0; first < count; first += kSweepGroup) {
      Quads dots[kSweepGroup];
      WALNUT_UNROLL for (Quads& dot : dots) dot = hn::Zero(kQuads);
      for (int64_t line = 0; line < width; line += kLine<int8_t>) {
        WALNUT_UNROLL for (int e = 0; e < kSweepGroup; ++e) {
          if constexpr (kPrefetches) Prefetch(rows[first + e + kSweepPrefetchDistance] + line);
          WALNUT_UNROLL for (int64_t i = 0; i < kLine<int8_t>; i += kVectorBytes) {
            dots[e] = Multiplier{LoadQuads(rows[first + e] + line + i)}.AddTo(dots[e], LoadQuads(x + line + i));
          }
        }
      }
      SumFour(kQuads, dots, dots_ + first);
    }
    for (int64_t e = 0; e < count; e += kLanes) {
      hn::Store(hn::Mul(ToFloats(hn::Load(kQuads, dots_ + e), x_bias_), hn::Set(kFull, x_unit_)), kFull, scores + e);
    }
  }

  void Accumulate(const int8_t* const* rows, int64_t count, const float* coefficients, float* sum) const {
    const int64_t padded = RoundUp(count, kLanes);
    const float unit = ByteUnit({coefficients, static_cast<size_t>(padded)});
    const hn::Rebind<int8_t, Tag> narrow;
    HWY_ALIGN int8_t rounded[kMaxBlock];
    for (int64_t e = 0; e < padded; e += kLanes) {
      const auto scaled = hn::Mul(hn::Load(kFull, coefficients + e), hn::Set(kFull, 1 / unit));
      hn::StoreU(hn::DemoteTo(narrow, hn::NearestInt(scaled)), narrow, rounded + e);
    }
    Quads bias = hn::Zero(kQuads);
    for (int64_t e = 0; e < count; e += kSweepGroup) bias = AddBias(bias, RepeatQuad(rounded + e));

    constexpr int kWidest = kAccumulators / 12;  // The vectors of bytes in a strip, each of which has four sums.
    for (int64_t i = 0; i < width_;) {
      WithConstant<kWidest>(std::min<int64_t>((width_ - i) / kVectorBytes, kWidest), [&](auto vectors) HWY_ATTR {
        constexpr int kVectors = vectors;
        Quads strip[4 * kVectors];
        WALNUT_UNROLL for (Quads& part : strip) part = hn::Zero(kQuads);
        for (int64_t first = 0; first < count; first += kSweepGroup) {
          const Quads scales = RepeatQuad(rounded + first);
          WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) {
            Quads loaded[kSweepGroup];
            Quads columns[4];
            WALNUT_UNROLL for (int e = 0; e < kSweepGroup; ++e) {
              loaded[e] = LoadQuads(rows[first + e] + i + v * kVectorBytes);
            }
            GroupByColumn(loaded, columns);
            WALNUT_UNROLL for (int p = 0; p < 4; ++p) {
              strip[4 * v + p] = Multiplier{columns[p]}.AddTo(strip[4 * v + p], scales);
            }
          }
        }
        WALNUT_UNROLL for (const Quads part : strip) {
          hn::Store(hn::MulAdd(ToFloats(part, bias), hn::Set(kFull, unit), hn::Load(kFull, sum + i)), kFull, sum + i);
          i += kLanes;
        }
      });
    }
  }

 private:
  static constexpr Tag kFull{};
  static constexpr int64_t kLanes = hn::MaxLanes(kFull);

  static HWY_INLINE Quads AddBias(Quads bias, Quads x) {
    return Multiplier::kIsBiased ? Multiplier{hn::Zero(kQuads)}.AddTo(bias, x) : bias;
  }
  static HWY_INLINE hn::Vec<Tag> ToFloats(Quads sums, Quads bias) { return hn::ConvertTo(kFull, hn::Sub(sums, bias)); }

  int64_t width_;
  Buffer<int8_t> x_;
  float x_unit_ = 0;
  Quads x_bias_;
  HWY_ALIGN int32_t dots_[kMaxBlock] = {};
};

}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
