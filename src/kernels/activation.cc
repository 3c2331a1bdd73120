#include "kernels/activation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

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

// Sets each element of `to` to `function` of itself and the matching element of `with`.
template <typename T, typename Function>
HWY_INLINE void Update(std::span<T> to, const T* with, const Function& function) {
  constexpr hn::ScalableTag<T> d;
  int64_t i = 0;
  for (; i + kLanesOf<T> <= std::ssize(to); i += kLanesOf<T>) {
    hn::StoreU(function(hn::LoadU(d, &to[i]), hn::LoadU(d, with + i)), d, &to[i]);
  }
  if (const int64_t rest = std::ssize(to) - i; rest > 0) {
    StoreFirst(function(LoadFirst(d, &to[i], rest), LoadFirst(d, with + i, rest)), d, &to[i], rest);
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
template <class D, class V>
HWY_INLINE V Clamp(D d, V z, float low, float high) {
  const V raised = hn::IfThenElse(hn::Le(z, hn::Set(d, low)), hn::Set(d, low), z);
  return hn::IfThenElse(hn::Gt(z, hn::Set(d, high)), hn::Set(d, high), raised);
}

// Evaluates the polynomial that has these coefficients, the highest power's first, and then a constant term of 1.
template <class D, class V>
HWY_INLINE V Polynomial(D d, V x, const std::array<float, 4>& coefficients) {
  V sum = hn::Set(d, coefficients[0]);
  WALNUT_UNROLL for (size_t i = 1; i < coefficients.size(); ++i) sum = hn::MulAdd(sum, x, hn::Set(d, coefficients[i]));
  return hn::MulAdd(sum, x, hn::Set(d, 1));
}

// Highway's Tanh takes a fifth of a small RNN step. For floats, a minimax fit of tanh(z) / z by a ratio of polynomials
// in z² needs a third of its instructions. Its relative error, rounding included, is under 4e-7.
template <class D, class V>
HWY_INLINE V TanhOrNan(D d, V z) {
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    const V one = hn::Set(d, 1);
    const V magnitude = hn::Abs(z);
    const V square = hn::Mul(z, z);
    const V above = Polynomial(d, square, {1.3384256e-8F, 2.0635798e-5F, 3.4974562e-3F, 0.13382687F});
    const V below = Polynomial(d, square, {7.7902354e-7F, 3.2885149e-4F, 2.5884354e-2F, 0.46716008F});
    const V ratio = hn::Div(hn::Mul(magnitude, above), below);
    const auto is_saturated = hn::Or(hn::Gt(magnitude, hn::Set(d, 9)), hn::Gt(ratio, one));
    return hn::CopySignToAbs(hn::IfThenElse(is_saturated, one, ratio), z);
  } else {
    const auto is_number = hn::Eq(z, z);
    return hn::IfThenElse(is_number, hn::Tanh(d, hn::IfThenElseZero(is_number, z)), z);
  }
}

// The exponent is never positive, so nothing overflows and the far negative side keeps its precision.
template <class D, class V>
HWY_INLINE V Sigmoid(D d, V z) {
  constexpr float kUnderflow = sizeof(hn::TFromD<D>) == 4 ? -105 : -745;
  const auto is_number = hn::Eq(z, z);
  const V one = hn::Set(d, 1);
  const V power = hn::Exp(d, hn::Max(hn::Neg(hn::Abs(hn::IfThenElseZero(is_number, z))), hn::Set(d, kUnderflow)));
  return hn::IfThenElse(is_number, hn::Div(hn::IfThenElse(hn::Lt(z, hn::Zero(d)), power, one), hn::Add(one, power)), z);
}

template <class D, class V>
HWY_INLINE V SignBit(D d, V z) {
  return hn::IfThenElseZero(hn::Lt(hn::CopySign(hn::Set(d, 1), z), hn::Zero(d)), hn::Set(d, 1));
}

template <typename T>
void Activate(Activation activation, std::span<T> values) {
  static constexpr hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  switch (activation) {
    case Activation::kNone:
      return;
    case Activation::kTanh:
      return Update(values, values.data(), [](V z, V) HWY_ATTR { return TanhOrNan(d, z); });
    case Activation::kSigmoid:
      return Update(values, values.data(), [](V z, V) HWY_ATTR { return Sigmoid(d, z); });
    case Activation::kSignBit:
      return Update(values, values.data(), [](V z, V) HWY_ATTR { return SignBit(d, z); });
    default:
      const Bounds bounds(activation);
      return Update(values, values.data(), [bounds](V z, V) HWY_ATTR { return Clamp(d, z, bounds.low, bounds.high); });
  }
}

template <typename T>
void ApplySlope(Activation activation, std::span<const T> outputs, std::span<T> gradients) {
  static constexpr hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  switch (activation) {
    case Activation::kNone:
      return;
    case Activation::kTanh:
      return Update(gradients, outputs.data(),
                    [](V g, V y) HWY_ATTR { return hn::Mul(g, hn::NegMulAdd(y, y, hn::Set(d, 1))); });
    case Activation::kSigmoid:
      return Update(gradients, outputs.data(), [](V g, V y) HWY_ATTR { return hn::Mul(g, hn::NegMulAdd(y, y, y)); });
    case Activation::kSignBit:
      return std::fill(gradients.begin(), gradients.end(), T{0});
    default:
      return Update(gradients, outputs.data(), [bounds = Bounds(activation)](V g, V y) HWY_ATTR {
        return hn::IfThenZeroElse(hn::Or(hn::Le(y, hn::Set(d, bounds.low)), hn::Ge(y, hn::Set(d, bounds.high))), g);
      });
  }
}

void ActivateFloats(Activation activation, std::span<float> values) { Activate(activation, values); }
void ActivateDoubles(Activation activation, std::span<double> values) { Activate(activation, values); }

void SlopeFloats(Activation activation, std::span<const float> outputs, std::span<float> gradients) {
  ApplySlope(activation, outputs, gradients);
}
void SlopeDoubles(Activation activation, std::span<const double> outputs, std::span<double> gradients) {
  ApplySlope(activation, outputs, gradients);
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(ActivateFloats);
HWY_EXPORT(ActivateDoubles);
HWY_EXPORT(SlopeFloats);
HWY_EXPORT(SlopeDoubles);

void Activate(Activation activation, std::span<float> values) { WALNUT_DISPATCH(ActivateFloats)(activation, values); }

void Activate(Activation activation, std::span<double> values) { WALNUT_DISPATCH(ActivateDoubles)(activation, values); }

void ApplySlope(Activation activation, std::span<const float> outputs, std::span<float> gradients) {
  WALNUT_DISPATCH(SlopeFloats)(activation, outputs, gradients);
}

void ApplySlope(Activation activation, std::span<const double> outputs, std::span<double> gradients) {
  WALNUT_DISPATCH(SlopeDoubles)(activation, outputs, gradients);
}

}  // namespace walnut::kernels
#endif
