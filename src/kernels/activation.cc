#include "kernels/activation.h"

#include <algorithm>
#include <cmath>

#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activation.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// After highway.h, which it needs for each target.
#include <hwy/contrib/math/math-inl.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<float> d;
using Floats = hn::Vec<decltype(d)>;

// Sets each element of `to` to `function` of itself and the matching element of `with`.
template <typename Function>
HWY_INLINE void Update(std::span<float> to, const float* with, const Function& function) {
  for (int64_t i = 0; i < std::ssize(to); i += kLanesOf<float>) {
    const int64_t count = std::ssize(to) - i;
    const bool is_whole = count >= kLanesOf<float>;
    const Floats result = function(is_whole ? hn::LoadU(d, &to[i]) : LoadFirst(d, &to[i], count),
                                   is_whole ? hn::LoadU(d, with + i) : LoadFirst(d, with + i, count));
    is_whole ? hn::StoreU(result, d, &to[i]) : StoreFirst(result, d, &to[i], count);
  }
}

// The range of the relu family.
struct Bounds {
  explicit Bounds(Activation activation)
      : low(activation == Activation::kReluN1To1 ? -1 : 0),
        high(activation == Activation::kRelu    ? INFINITY
             : activation == Activation::kRelu6 ? 6
                                                : 1) {}

  float low;
  float high;
};

// Min and Max treat a NaN differently from target to target, so this compares.
HWY_INLINE Floats Clamp(Floats z, float low, float high) {
  const Floats raised = hn::IfThenElse(hn::Le(z, hn::Set(d, low)), hn::Set(d, low), z);
  return hn::IfThenElse(hn::Gt(z, hn::Set(d, high)), hn::Set(d, high), raised);
}

HWY_INLINE Floats Tanh(Floats z) {
  const auto is_number = hn::Eq(z, z);
  return hn::IfThenElse(is_number, hn::Tanh(d, hn::IfThenElseZero(is_number, z)), z);
}

// The exponent is never positive, so nothing overflows and the far negative side keeps its precision.
HWY_INLINE Floats Sigmoid(Floats z) {
  constexpr float kUnderflow = -105;
  const auto is_number = hn::Eq(z, z);
  const Floats one = hn::Set(d, 1);
  const Floats power = hn::Exp(d, hn::Max(hn::Neg(hn::Abs(hn::IfThenElseZero(is_number, z))), hn::Set(d, kUnderflow)));
  return hn::IfThenElse(is_number, hn::Div(hn::IfThenElse(hn::Lt(z, hn::Zero(d)), power, one), hn::Add(one, power)), z);
}

HWY_INLINE Floats SignBit(Floats z) {
  return hn::IfThenElseZero(hn::Lt(hn::CopySign(hn::Set(d, 1), z), hn::Zero(d)), hn::Set(d, 1));
}

void Activate(Activation activation, std::span<float> values) {
  switch (activation) {
    case Activation::kNone:
      return;
    case Activation::kTanh:
      return Update(values, values.data(), [](Floats z, Floats) HWY_ATTR { return Tanh(z); });
    case Activation::kSigmoid:
      return Update(values, values.data(), [](Floats z, Floats) HWY_ATTR { return Sigmoid(z); });
    case Activation::kSignBit:
      return Update(values, values.data(), [](Floats z, Floats) HWY_ATTR { return SignBit(z); });
    default:
      const Bounds bounds(activation);
      return Update(values, values.data(),
                    [bounds](Floats z, Floats) HWY_ATTR { return Clamp(z, bounds.low, bounds.high); });
  }
}

void ApplySlope(Activation activation, std::span<const float> outputs, std::span<float> gradients) {
  switch (activation) {
    case Activation::kNone:
      return;
    case Activation::kTanh:
      return Update(gradients, outputs.data(),
                    [](Floats g, Floats y) HWY_ATTR { return hn::Mul(g, hn::NegMulAdd(y, y, hn::Set(d, 1))); });
    case Activation::kSigmoid:
      return Update(gradients, outputs.data(),
                    [](Floats g, Floats y) HWY_ATTR { return hn::Mul(g, hn::NegMulAdd(y, y, y)); });
    case Activation::kSignBit:
      return std::fill(gradients.begin(), gradients.end(), 0.0f);
    default:
      return Update(gradients, outputs.data(), [bounds = Bounds(activation)](Floats g, Floats y) HWY_ATTR {
        return hn::IfThenZeroElse(hn::Or(hn::Le(y, hn::Set(d, bounds.low)), hn::Ge(y, hn::Set(d, bounds.high))), g);
      });
  }
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(Activate);
HWY_EXPORT(ApplySlope);

void Activate(Activation activation, std::span<float> values) { WALNUT_DISPATCH(Activate)(activation, values); }

void ApplySlope(Activation activation, std::span<const float> outputs, std::span<float> gradients) {
  WALNUT_DISPATCH(ApplySlope)(activation, outputs, gradients);
}

}  // namespace walnut::kernels
#endif
