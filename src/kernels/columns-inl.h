// Loops across a row of floats, one vector at a time. Compiled once for each SIMD target.
#if defined(WALNUT_KERNELS_COLUMNS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WALNUT_KERNELS_COLUMNS_INL_H
#undef WALNUT_KERNELS_COLUMNS_INL_H
#else
#define WALNUT_KERNELS_COLUMNS_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <numbers>
#include <span>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {

inline constexpr hn::ScalableTag<float> d;
inline constexpr int64_t kLanes = kLanesOf<float>;
using Floats = hn::Vec<decltype(d)>;

// One vector's worth of columns. Past the end of a row, it reads zeros and writes nothing.
template <bool kWhole>
struct Columns {
  HWY_INLINE Floats Of(std::span<const float> row) const {
    return kWhole ? hn::LoadU(d, &row[first]) : LoadFirst(d, &row[first], count);
  }
  HWY_INLINE void Set(std::span<float> row, Floats values) const {
    kWhole ? hn::StoreU(values, d, &row[first]) : StoreFirst(values, d, &row[first], count);
  }
  HWY_INLINE Floats Only(Floats values) const {
    return kWhole ? values : hn::IfThenElseZero(hn::FirstN(d, count), values);
  }

  int64_t first;
  int64_t count;
};

template <typename Body>
HWY_INLINE void Across(int64_t width, const Body& body) {
  int64_t j = 0;
  for (; j + kLanes <= width; j += kLanes) body(Columns<true>{j, kLanes});
  if (j < width) body(Columns<false>{j, width - j});
}

// Returns the sum of `term` over a row's columns, in every lane.
template <typename Term>
HWY_INLINE Floats SumAcross(int64_t width, const Term& term) {
  Floats sum = hn::Zero(d);
  Across(width, [&](auto at) HWY_ATTR { sum = hn::Add(sum, at.Only(term(at))); });
  return hn::SumOfLanes(d, sum);
}

// Returns exp(max(x, lowest)) for x <= 0, in half the instructions of Highway's, which serves every x. `lowest` is at
// least -86. Its default keeps subnormal numbers, which are slow, out of the products that follow. A NaN stays one.
HWY_INLINE Floats ExpOfNegative(Floats x, float lowest = -40) {
  const Floats floor = hn::Set(d, lowest);
  const Floats exponent = hn::Mul(hn::IfThenElse(hn::Lt(x, floor), floor, x), hn::Set(d, std::numbers::log2e_v<float>));
  const Floats rounder = hn::Set(d, 0x1.8p23F + 127);  // Leaves the nearest integer, biased, in a sum's last bits.
  const Floats whole = hn::Add(exponent, rounder);
  const Floats fraction = hn::Sub(exponent, hn::Sub(whole, rounder));
  Floats power = hn::Set(d, 1.5403530e-4F);  // The Taylor series of 2^fraction.
  WALNUT_UNROLL for (const float term : {1.3333558e-3F, 9.6181291e-3F, 5.5504109e-2F, 0.24022651F, 0.69314718F, 1.0F}) {
    power = hn::MulAdd(power, fraction, hn::Set(d, term));
  }
  return hn::Mul(power, hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), whole))));
}

}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
