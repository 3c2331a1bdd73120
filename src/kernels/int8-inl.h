// The int8 multiplications, which Highway 1.0.3 lacks. Compiled once for each SIMD target.
//
// A multiplier is made from a vector of weights, which may hold -128. Its AddTo(sums, x) adds to each 32-bit lane the
// four products in that lane, and requires that x never holds -128. If `kIsBiased`, the sums are off by an amount that
// depends on x alone, which is what weights of zero give.
//
// Extensions beyond the target are written in assembly, since a function that is compiled for them could not be
// inlined into the tiles that all multipliers share.
#if defined(WALNUT_KERNELS_INT8_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WALNUT_KERNELS_INT8_INL_H
#undef WALNUT_KERNELS_INT8_INL_H
#else
#define WALNUT_KERNELS_INT8_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

#include "core/dispatch.h"
#include "kernels/vector-inl.h"

#if HWY_ARCH_ARM_A64 && defined(__linux__)
#include <sys/auxv.h>
#endif

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {

// Each 32-bit lane holds four int8 values, or the sum of their products.
inline constexpr hn::ScalableTag<int32_t> kQuads;
using Quads = hn::Vec<hn::ScalableTag<int32_t>>;
inline constexpr int64_t kVectorBytes = sizeof(int32_t) * kLanesOf<int32_t>;

// Loads `count` bytes, and fills the rest of the vector with zeros.
HWY_INLINE Quads LoadQuads(const int8_t* from, int64_t count = kVectorBytes) {
#if HWY_TARGET == HWY_SCALAR
  int32_t quad = 0;
  std::memcpy(&quad, from, count);
  return hn::Set(kQuads, quad);
#else
  const hn::ScalableTag<int8_t> bytes;
  return hn::BitCast(kQuads, count == kVectorBytes ? hn::LoadU(bytes, from) : LoadFirst(bytes, from, count));
#endif
}

HWY_INLINE Quads RepeatQuad(const int8_t* from) {
  int32_t quad = 0;
  std::memcpy(&quad, from, sizeof(quad));
  return hn::Set(kQuads, quad);
}

// On x86 the byte products are unsigned by signed, so one side gives up its sign to the other. A pair of products then
// sums to at most 2 · 128 · 127, which never saturates its 16 bits.
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4

// The bytes of x, split once for all the weights that they meet.
struct SplitQuads {
  Quads magnitudes;
  Quads signs;  // A negative byte's bits are all set.
};

HWY_INLINE SplitQuads Split(Quads x) {
  const auto bytes = hn::BitCast(hn::ScalableTag<int8_t>(), x);
  const auto magnitudes = hn::Abs(bytes);
  return {hn::BitCast(kQuads, magnitudes), Quads{hn::Gt(magnitudes, bytes).raw}};
}

// A negative x inverts the weight's bits, which gives -weight - 1, and so a bias. Unlike a negation, that is right for
// -128, and does not compete with the multiplications for their vector units.
struct BaseMultiplier {
  static constexpr bool kIsBiased = true;

  HWY_INLINE Quads AddTo(Quads sums, Quads x) const { return AddTo(sums, Split(x)); }
  HWY_INLINE Quads AddTo(Quads sums, SplitQuads x) const {
    const Quads inverted = hn::Xor(weights, x.signs);
#if HWY_TARGET == HWY_AVX2
    const Quads products{_mm256_madd_epi16(_mm256_maddubs_epi16(x.magnitudes.raw, inverted.raw), _mm256_set1_epi16(1))};
#else
    const Quads products{_mm_madd_epi16(_mm_maddubs_epi16(x.magnitudes.raw, inverted.raw), _mm_set1_epi16(1))};
#endif
    sums = hn::Add(sums, products);
    asm("" : "+x"(sums.raw));  // Without this, GCC starts all of a tile's products at once, and runs out of registers.
    return sums;
  }

  Quads weights;
};

#else

struct BaseMultiplier {
  static constexpr bool kIsBiased = false;

  HWY_INLINE Quads AddTo(Quads sums, Quads x) const {
#if HWY_TARGET == HWY_AVX3
    const __m512i signed_x = _mm512_mask_sub_epi8(x.raw, _mm512_movepi8_mask(weights.raw), __m512i{}, x.raw);
    const __m512i pairs = _mm512_maddubs_epi16(_mm512_abs_epi8(weights.raw), signed_x);
    return hn::Add(sums, Quads{_mm512_madd_epi16(pairs, _mm512_set1_epi16(1))});
#elif HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64
    const int8x16_t left = vreinterpretq_s8_s32(weights.raw);
    const int8x16_t right = vreinterpretq_s8_s32(x.raw);
    const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(left), vget_low_s8(right)), vmull_high_s8(left, right));
    return Quads(vpadalq_s16(sums.raw, pairs));
#else
    WALNUT_UNROLL for (int shift = 0; shift < 32; shift += 8) {
      sums = hn::Add(sums, hn::Mul(hn::ShiftRight<24>(hn::ShiftLeftSame(weights, shift)),
                                   hn::ShiftRight<24>(hn::ShiftLeftSame(x, shift))));
    }
    return sums;
#endif
  }

  Quads weights;
};

#endif

#if HWY_TARGET == HWY_AVX3

inline bool HasDotMultiplier() { return ActiveIsa() == Isa::kAvx512Vnni; }

// Multiplies by the weights plus 128, with AVX-512 VNNI. Its sums wrap around on overflow, so they are exact again once
// the bias is subtracted.
struct DotMultiplier {
  static constexpr bool kIsBiased = true;

  HWY_INLINE Quads AddTo(Quads sums, Quads x) const {
    const __m512i biased = _mm512_xor_si512(weights.raw, _mm512_set1_epi32(static_cast<int32_t>(0x80808080)));
    __m512i raw = sums.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(biased), "v"(x.raw));
    return Quads{raw};
  }

  Quads weights;
};

#elif HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64 && defined(__linux__)

inline bool HasDotMultiplier() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }

struct DotMultiplier {
  static constexpr bool kIsBiased = false;

  HWY_INLINE Quads AddTo(Quads sums, Quads x) const {
    int32x4_t raw = sums.raw;
#ifdef __ARM_FEATURE_DOTPROD
    raw = vdotq_s32(raw, vreinterpretq_s8_s32(weights.raw), vreinterpretq_s8_s32(x.raw));
#else
    asm(".arch armv8.2-a+crypto+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(raw) : "w"(weights.raw), "w"(x.raw));
#endif
    return Quads(raw);
  }

  Quads weights;
};

#else

using DotMultiplier = BaseMultiplier;
inline bool HasDotMultiplier() { return false; }

#endif

}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
