#include "kernels/scaling.h"

#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scaling.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// After highway.h, which it needs for each target.
#include <hwy/contrib/math/math-inl.h>

#include "kernels/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

void ShiftedLog(float shift, std::span<float> values) {
  Across(std::ssize(values),
         [&](auto at) HWY_ATTR { at.Set(values, hn::Log(d, hn::Add(at.Of(values), hn::Set(d, shift)))); });
}

void ScaleAndClip(std::span<const float> x, float scale, float offset, float limit, std::span<float> out) {
  Across(std::ssize(x), [&](auto at) HWY_ATTR {
    const Floats scaled = hn::MulAdd(at.Of(x), hn::Set(d, scale), hn::Set(d, offset));
    at.Set(out, hn::Min(hn::Max(scaled, hn::Set(d, -limit)), hn::Set(d, limit)));
  });
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(ShiftedLog);
HWY_EXPORT(ScaleAndClip);

void ShiftedLog(float shift, std::span<float> values) { WALNUT_DISPATCH(ShiftedLog)(shift, values); }

void ScaleAndClip(std::span<const float> x, float scale, float offset, float limit, std::span<float> out) {
  WALNUT_DISPATCH(ScaleAndClip)(x, scale, offset, limit, out);
}

}  // namespace walnut::kernels
#endif
