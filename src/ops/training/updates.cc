// Operators that change a variable in place.

#include <cmath>
#include <cstring>
#include <limits>

#include "core/parallel.h"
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
  for (const char* name : {"beta1", "beta2"}) {
    const double beta = ctx.Attr<double>(name);
    if (beta >= 1) throw ctx.Error("expected the attribute ", name, " to be below 1, got ", beta);
  }
  ctx.Expect("mean", ctx.Input("variable"));
  ctx.Expect("square_mean", ctx.Input("variable"));
  ctx.Expect("steps", {});
  return OptimiserShapes(ctx);
}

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

template <typename T>
void RunAdam(KernelContext& ctx) {
  int64_t& steps = ctx.UpdatedInput("steps").Flat<int64_t>()[0];
  if (steps < 0 || steps == std::numeric_limits<int64_t>::max()) {
    throw ctx.Error("expected a count in steps, got ", steps);
  }
  const auto attr = [&](const char* name) { return static_cast<T>(ctx.Attr<double>(name)); };
  const auto correction = [&](const char* beta) {
    return static_cast<T>(1 / (1 - std::pow(ctx.Attr<double>(beta), steps + 1)));
  };
  const AdamStep<T> step = {attr("beta1"), attr("beta2"), attr("epsilon"),
                            ctx.InputScalar<T>("learning_rate") * correction("beta1"), correction("beta2")};
  T* const variable = ctx.UpdatedInput("variable").Flat<T>().data();
  T* const mean = ctx.UpdatedInput("mean").Flat<T>().data();
  T* const square_mean = ctx.UpdatedInput("square_mean").Flat<T>().data();
  const T* const gradient = ctx.InputFlat<T>("gradient").data();
  ForEachRun(ctx, [&](int64_t at, int64_t from, int64_t count) {
    step.Apply(variable + at, mean + at, square_mean + at, gradient + from, count);
  });
  ++steps;
}

OpDef AdamOp() {
  std::vector<InputDef> inputs = OptimiserInputs();
  inputs.push_back(Updated("mean", "The running mean of the gradient, in the variable's shape. Starts at zero."));
  inputs.push_back(Updated("square_mean", "The same for its square."));
  inputs.push_back(Updated("steps", "A scalar: how many steps have been taken.", DType::kInt64));
  return {.name = "Adam",
          .doc =
              "Takes a step of the Adam optimiser. With `rows`, the other rows keep both their values and their "
              "running means.",
          .inputs = std::move(inputs),
          .attrs = {{"beta1", "The decay of `mean`, below 1.", AttrType::kFloat, 0.9, 0},
                    {"beta2", "The decay of `square_mean`, below 1.", AttrType::kFloat, 0.999, 0},
                    {"epsilon", "Added to the root of the corrected `square_mean`.", AttrType::kFloat, 1e-8, 0}},
          .stateful = true,
          .shape = AdamShapes,
          .kernels = {{DType::kFloat32, RunAdam<float>}, {DType::kFloat64, RunAdam<double>}}};
}

}  // namespace

std::vector<OpDef> UpdateOps() { return {AssignOp(), SgdOp(), AdamOp()}; }

}  // namespace walnut::ops
