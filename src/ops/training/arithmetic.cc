#include <functional>
#include <numeric>

#include "core/parallel.h"
#include "ops/training/training_ops.h"
#include "walnut/training.h"

namespace walnut::ops {
namespace {

Shape ScaleShape(const ShapeContext& ctx) {
  ctx.Expect("factor", {});
  return ctx.Input("x");
}

template <typename T>
void RunScale(KernelContext& ctx) {
  const std::span x = ctx.InputFlat<T>("x");
  const std::span y = ctx.OutputFlat<T>("y");
  ParallelFor(std::ssize(y), kElementGrain, [&](int64_t begin, int64_t end) {
    const T factor = ctx.InputScalar<T>("factor");
    for (int64_t i = begin; i < end; ++i) y[i] = factor * x[i];
  });
}

void ScaleGradient(GradientBuilder& g) {
  const Value dy = g.OutputGradient("y");
  if (g.Wants("x")) g.Accumulate("x", Scale(dy, g.Input("factor")));
  if (g.Wants("factor")) g.Accumulate("factor", Sum(dy * g.Input("x")));
}

OpDef ScaleOp() {
  return {.name = "Scale",
          .doc = "Multiplies every element by a scalar.",
          .inputs = {{"x", "Any shape."}, {"factor", "A scalar."}},
          .outputs = {{.name = "y", .doc = "`factor * x`.", .lod_from = "x"}},
          .shape = ScaleShape,
          .kernels = {{DType::kFloat32, RunScale<float>}, {DType::kFloat64, RunScale<double>}},
          .gradient = ScaleGradient};
}

template <typename T>
void RunSum(KernelContext& ctx) {
  const std::span x = ctx.InputFlat<T>("x");
  ctx.OutputFlat<T>("sum")[0] =
      static_cast<T>(ParallelSum(std::ssize(x), kElementGrain, [&](int64_t begin, int64_t end) {
        return std::reduce(x.begin() + begin, x.begin() + end, 0.0, std::plus<double>());
      }));
}

void SumGradient(GradientBuilder& g) {
  g.Accumulate("x", g.graph().Apply("FillLike", {{"like", g.Input("x")}, {"value", g.OutputGradient("sum")}}));
}

OpDef SumOp() {
  return {.name = "Sum",
          .doc = "Adds up all the elements, in double precision.",
          .inputs = {{"x", "Any shape."}},
          .outputs = {{"sum", "A scalar."}},
          .shape = [](const ShapeContext&) { return Shape(); },
          .kernels = {{DType::kFloat32, RunSum<float>}, {DType::kFloat64, RunSum<double>}},
          .gradient = SumGradient};
}

Shape FillShape(const ShapeContext& ctx) {
  ctx.Expect("value", {});
  return ctx.Input("like");
}

template <typename T>
void RunFill(KernelContext& ctx) {
  std::ranges::fill(ctx.OutputFlat<T>("filled"), ctx.InputScalar<T>("value"));
}

void FillGradient(GradientBuilder& g) {
  if (g.Wants("value")) g.Accumulate("value", Sum(g.OutputGradient("filled")));
}

OpDef FillLikeOp() {
  return {.name = "FillLike",
          .doc = "Repeats a scalar in the shape of another tensor.",
          .inputs = {{"like", "Only its shape matters."}, {"value", "A scalar."}},
          .outputs = {{.name = "filled", .doc = "In the shape of `like`.", .lod_from = "like"}},
          .shape = FillShape,
          .kernels = {{DType::kFloat32, RunFill<float>}, {DType::kFloat64, RunFill<double>}},
          .gradient = FillGradient};
}

}  // namespace

std::vector<OpDef> ArithmeticOps() { return {ScaleOp(), SumOp(), FillLikeOp()}; }

}  // namespace walnut::ops
