// What Adam on a variable and Adam on a table share: the arithmetic, the attributes and the count of steps.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "walnut/op_def.h"

namespace walnut::ops {

template <typename T>
struct AdamStep {
  void Apply(T* variable, T* mean, T* square_mean, const T* gradient, int64_t count) const {
    const auto [beta1, beta2, epsilon, rate, square_correction] = *this;  // Copies, which no store can alias.
    for (int64_t i = 0; i < count; ++i) {
      const T g = gradient[i];
      const T m = beta1 * mean[i] + (1 - beta1) * g;
      const T v = beta2 * square_mean[i] + (1 - beta2) * g * g;
      mean[i] = m;
      square_mean[i] = v;
      variable[i] -= rate * m / (std::sqrt(v * square_correction) + epsilon);
    }
  }

  T beta1;
  T beta2;
  T epsilon;
  T rate;  // With the mean's bias correction in it.
  T square_correction;
};

inline InputDef AdamStepsInput() {
  return {.name = "steps", .doc = "A scalar: how many steps have been taken.", .type = DType::kInt64, .updated = true};
}

inline std::vector<AttrDef> AdamAttrs() {
  return {{"beta1", "The decay of `mean`, below 1.", AttrType::kFloat, 0.9, 0},
          {"beta2", "The decay of `square_mean`, below 1.", AttrType::kFloat, 0.999, 0},
          {"epsilon", "Added to the root of the corrected `square_mean`.", AttrType::kFloat, 1e-8, 0}};
}

inline void CheckAdamArguments(const ShapeContext& ctx) {
  for (const char* name : {"beta1", "beta2"}) {
    const double beta = ctx.Attr<double>(name);
    if (beta >= 1) throw ctx.Error("expected the attribute ", name, " to be below 1, got ", beta);
  }
  ctx.Expect("steps", {});
}

// Returns the step that follows those in `steps`. The kernel calls CountAdamStep once it has taken that step.
template <typename T>
AdamStep<T> NextAdamStep(const KernelContext& ctx) {
  const int64_t steps = ctx.InputScalar<int64_t>("steps");
  if (steps < 0 || steps == std::numeric_limits<int64_t>::max()) {
    throw ctx.Error("expected a count in steps, got ", steps);
  }
  const auto attr = [&](const char* name) { return static_cast<T>(ctx.Attr<double>(name)); };
  const auto correction = [&](const char* beta) {
    return static_cast<T>(1 / (1 - std::pow(ctx.Attr<double>(beta), steps + 1)));
  };
  return {attr("beta1"), attr("beta2"), attr("epsilon"), ctx.InputScalar<T>("learning_rate") * correction("beta1"),
          correction("beta2")};
}

inline void CountAdamStep(const KernelContext& ctx) { ++ctx.UpdatedInput("steps").Flat<int64_t>()[0]; }

}  // namespace walnut::ops
