#include "kernels/probabilities.h"

#include <cmath>

#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/probabilities.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// After highway.h, which it needs for each target.
#include <hwy/contrib/math/math-inl.h>

#include "kernels/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

// Returns exp(x) for x <= 0, or zero where that is near the end of the normal floats.
HWY_INLINE Floats ExpOrZero(Floats x) {
  constexpr float kLowest = -86;
  return hn::IfThenZeroElse(hn::Le(x, hn::Set(d, kLowest)), ExpOfNegative(x, kLowest));
}

double SoftmaxOfRow(std::span<const float> scores, std::span<float> probabilities) {
  const int64_t width = std::ssize(scores);
  Floats highest = hn::Set(d, scores[0]);
  Across(width, [&](auto at) HWY_ATTR {
    highest = hn::IfThenElse(hn::FirstN(d, at.count), hn::Max(highest, at.Of(scores)), highest);
  });
  highest = hn::MaxOfLanes(d, highest);
  const Floats sum = SumAcross(width, [&](auto at) HWY_ATTR {
    const Floats power = ExpOrZero(at.Only(hn::Sub(at.Of(scores), highest)));
    at.Set(probabilities, power);
    return power;
  });
  const Floats factor = hn::Div(hn::Set(d, 1), sum);
  Across(width, [&](auto at) HWY_ATTR { at.Set(probabilities, hn::Mul(factor, at.Of(probabilities))); });
  return static_cast<double>(hn::GetLane(highest)) + std::log(hn::GetLane(sum));
}

void SoftmaxBackward(std::span<const float> y, std::span<const float> dy, std::span<float> dx) {
  const Floats mean = SumAcross(std::ssize(y), [&](auto at) HWY_ATTR { return hn::Mul(at.Of(y), at.Of(dy)); });
  Across(std::ssize(y), [&](auto at) HWY_ATTR { at.Set(dx, hn::Mul(at.Of(y), hn::Sub(at.Of(dy), mean))); });
}

// A loss is max(z, 0) - z t + log(1 + exp(-|z|)), in which nothing overflows.
double SumSigmoidLosses(std::span<const float> logits, std::span<const float> targets) {
  return hn::GetLane(SumAcross(std::ssize(logits), [&](auto at) HWY_ATTR {
    const Floats z = at.Of(logits);
    const Floats linear = hn::NegMulAdd(z, at.Of(targets), hn::ZeroIfNegative(z));
    return hn::Add(linear, hn::Log1p(d, ExpOrZero(hn::Neg(hn::Abs(z)))));
  }));
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(SoftmaxOfRow);
HWY_EXPORT(SoftmaxBackward);
HWY_EXPORT(SumSigmoidLosses);

double SoftmaxOfRow(std::span<const float> scores, std::span<float> probabilities) {
  return WALNUT_DISPATCH(SoftmaxOfRow)(scores, probabilities);
}

void SoftmaxBackward(std::span<const float> y, std::span<const float> dy, std::span<float> dx) {
  WALNUT_DISPATCH(SoftmaxBackward)(y, dy, dx);
}

double SumSigmoidLosses(std::span<const float> logits, std::span<const float> targets) {
  return WALNUT_DISPATCH(SumSigmoidLosses)(logits, targets);
}

}  // namespace walnut::kernels
#endif
