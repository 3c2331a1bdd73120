// Small additions to Highway. Compiled once for each SIMD target.
#if defined(WALNUT_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WALNUT_KERNELS_VECTOR_INL_H
#undef WALNUT_KERNELS_VECTOR_INL_H
#else
#define WALNUT_KERNELS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>

// An array of vectors stays in registers only if every loop over it is unrolled.
#ifndef WALNUT_UNROLL
#define WALNUT_UNROLL _Pragma("GCC unroll 16")
#endif

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
inline constexpr int kLanesOf = hn::MaxLanes(hn::ScalableTag<T>());

// Three quarters of the vector registers hold sums, and the rest operands.
inline constexpr int kAccumulators = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 24 : 12;

// Loads `count` lanes, and fills the rest with zeros. LoadFirst and StoreFirst touch no memory past `count` elements.
template <class D>
HWY_INLINE hn::Vec<D> LoadFirst(D d, const hn::TFromD<D>* from, int64_t count) {
  if constexpr (HWY_TARGET == HWY_AVX3 || (HWY_TARGET == HWY_AVX2 && sizeof(*from) >= 4)) {
    return hn::MaskedLoad(hn::FirstN(d, count), d, from);
  } else {
    hn::TFromD<D> lanes[hn::MaxLanes(D())] = {};
    std::copy_n(from, count, lanes);
    return hn::LoadU(d, lanes);
  }
}

template <class D>
HWY_INLINE void StoreFirst(hn::Vec<D> vector, D d, hn::TFromD<D>* to, int64_t count) {
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(vector, hn::FirstN(d, count), d, to);
#else  // AVX2 has a masked store too, which is very slow on AMD.
  hn::TFromD<D> lanes[hn::MaxLanes(D())];
  hn::StoreU(vector, d, lanes);
  std::copy_n(lanes, count, to);
#endif
}

// Returns the larger of |a| and |b| in each lane. It compares their bits, so that a NaN wins on every target.
template <class D>
HWY_INLINE hn::Vec<D> LargerMagnitude(D d, hn::Vec<D> a, hn::Vec<D> b) {
  const hn::RebindToSigned<D> bits;
  return hn::BitCast(d, hn::Max(hn::BitCast(bits, hn::Abs(a)), hn::BitCast(bits, hn::Abs(b))));
}

// Returns the largest magnitude of an array in each lane. LargestLane reduces the result to one number.
template <class D>
HWY_INLINE hn::Vec<D> LargestMagnitudes(D d, std::span<const float> values) {
  auto largest = hn::Zero(d);
  size_t i = 0;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d)) {
    largest = LargerMagnitude(d, largest, hn::LoadU(d, &values[i]));
  }
  return i < values.size() ? LargerMagnitude(d, largest, LoadFirst(d, &values[i], values.size() - i)) : largest;
}

template <class D>
HWY_INLINE float LargestLane(D /*d*/, hn::Vec<D> magnitudes) {
  const hn::RebindToSigned<D> bits;
  return std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(bits, hn::BitCast(bits, magnitudes))));
}

// Calls `body` with `count`, from 1 to kMost, as a compile-time constant.
template <int kMost, typename Body>
HWY_INLINE void WithConstant(int64_t count, const Body& body) {
  if (count == kMost) return body(std::integral_constant<int, kMost>());
  if constexpr (kMost > 1) WithConstant<kMost - 1>(count, body);
}

}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
