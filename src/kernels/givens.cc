#include "kernels/givens.h"

#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/givens.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

void RotatePair(float c, float s, std::span<float> a, std::span<float> b) {
  Across(std::ssize(a), [=](auto at) HWY_ATTR {
    const Floats first = at.Of(a);
    const Floats second = at.Of(b);
    at.Set(a, hn::MulAdd(first, hn::Set(d, c), hn::Mul(second, hn::Set(d, s))));
    at.Set(b, hn::NegMulAdd(first, hn::Set(d, s), hn::Mul(second, hn::Set(d, c))));
  });
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(RotatePair);

void RotatePair(float c, float s, std::span<float> a, std::span<float> b) { WALNUT_DISPATCH(RotatePair)(c, s, a, b); }

}  // namespace walnut::kernels
#endif
