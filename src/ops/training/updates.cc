// Operators that change a variable in place.

#include <cstring>

#include "core/parallel.h"
#include "ops/training/adam.h"
#include "ops/training/training_ops.h"

namespace walnut::ops {
namespace {

InputDef Updated(std::string name, std::string doc, TypeRule type = {}) {
  return {.name = std::move(name), .doc = std::move(doc), .type = std::move(type), .updated = true};
}

OutputShapes AssignShapes(const ShapeContext& ctx) {
  ctx.Expect("value", ctx.Input("variable"));
  return {};
}

void RunAssign(KernelContext& ctx) {
  const Tensor& value = ctx.Input("value");
  if (value.size() > 0) std::memmove(ctx.UpdatedInput("variable").data(), value.data(), value.bytes());
}

OpDef AssignOp() {
  OpDef def = {.name = "Assign",
               .doc = "Copies a value into a variable.",
               .inputs = {Updated("variable", "Any shape."), {"value", "The same shape."}},
               .stateful = true,
               .shape = AssignShapes};
  for (const DType dtype :
       {DType::kBool, DType::kInt8, DType::kInt32, DType::kInt64, DType::kFloat32, DType::kFloat64}) {
    def.kernels.push_back({dtype, RunAssign});
  }
  return def;
}

std::vector<InputDef> OptimiserInputs() {
  return {Updated("variable", "Any shape; with `rows`, [m, ...]."),
          {"gradient", "In the variable's shape; with `rows`, [n, ...]."},
          {"rows", "[n], strictly ascending, as `MergeRows` makes them: the only rows that change.", DType::kInt64,
           Arity::kOptional},
          {"learning_rate", "A scalar."}};
}

OutputShapes OptimiserShapes(const ShapeContext& ctx) {
  ctx.Expect("gradient", ctx.Has("rows") ? PickedShape(ctx, "variable") : ctx.Input("variable"));
  ctx.Expect("learning_rate", {});
  return {};
}

// Checks the rows, and then calls `update(variable_offset, gradient_offset, count)` in parallel, for runs of elements
// that together cover the gradient.
void ForEachRun(const KernelContext& ctx, FunctionRef<void(int64_t, int64_t, int64_t)> update) {
  const int64_t size = ctx.Input("gradient").size();
  if (!ctx.Has("rows")) {
    ParallelFor(size, kElementGrain, [&](int64_t begin, int64_t end) { update(begin, begin, end - begin); });
    return;
  }
  const std::span rows = AscendingRows(ctx, "variable");
  const int64_t width = rows.empty() ? 0 : size / std::ssize(rows);
  ParallelFor(std::ssize(rows), RowGrain(width), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) update(rows[i] * width, i * width, width);
  });
}

template <typename T>
void RunSgd(KernelContext& ctx) {
  const std::span variable = ctx.UpdatedInput("variable").Flat<T>();
  const std::span gradient = ctx.InputFlat<T>("gradient");
  const T rate = ctx.InputScalar<T>("learning_rate");
  ForEachRun(ctx, [=](int64_t at, int64_t from, int64_t count) {
    for (int64_t i = 0; i < count; ++i) variable[at + i] -= rate * gradient[from + i];
  });
}

OpDef SgdOp() {
  return {.name = "Sgd",
          .doc = "Takes a step of gradient descent. It subtracts `learning_rate * gradient` from the variable.",
          .inputs = OptimiserInputs(),
          .stateful = true,
          .shape = OptimiserShapes,
          .kernels = {{DType::kFloat32, RunSgd<float>}, {DType::kFloat64, RunSgd<double>}}};
}

OutputShapes AdamShapes(const ShapeContext& ctx) {
  CheckAdamArguments(ctx);
  ctx.Expect("mean", ctx.Input("variable"));
  ctx.Expect("square_mean", ctx.Input("variable"));
  return OptimiserShapes(ctx);
}

template <typename T>
void RunAdam(KernelContext& ctx) {
  const AdamStep<T> step = NextAdamStep<T>(ctx);
  T* const variable = ctx.UpdatedInput("variable").Flat<T>().data();
  T* const mean = ctx.UpdatedInput("mean").Flat<T>().data();
  T* const square_mean = ctx.UpdatedInput("square_mean").Flat<T>().data();
  const T* const gradient = ctx.InputFlat<T>("gradient").data();
  ForEachRun(ctx, [&](int64_t at, int64_t from, int64_t count) {
    step.Apply(variable + at, mean + at, square_mean + at, gradient + from, count);
  });
  CountAdamStep(ctx);
}

OpDef AdamOp() {
  std::vector<InputDef> inputs = OptimiserInputs();
  inputs.push_back(Updated("mean", "The running mean of the gradient, in the variable's shape. Starts at zero."));
  inputs.push_back(Updated("square_mean", "The same for its square."));
  inputs.push_back(AdamStepsInput());
  return {.name = "Adam",
          .doc =
              "Takes a step of the Adam optimiser. With `rows`, the other rows keep both their values and their "
              "running means.",
          .inputs = std::move(inputs),
          .attrs = AdamAttrs(),
          .stateful = true,
          .shape = AdamShapes,
          .kernels = {{DType::kFloat32, RunAdam<float>}, {DType::kFloat64, RunAdam<double>}}};
}

}  // namespace

std::vector<OpDef> UpdateOps() { return {AssignOp(), SgdOp(), AdamOp()}; }

}  // namespace walnut::ops
