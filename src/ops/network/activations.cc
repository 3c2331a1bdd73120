// Activation functions as operators of their own, on the kernels that the RNN and fc apply.

#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/activation.h"
#include "kernels/probabilities.h"
#include "ops/common/definitions.h"
#include "ops/network/network_ops.h"
#include "ops/training/training_ops.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

template <typename T>
KernelDef ActivationKernel(Activation activation) {
  return {DTypeOf<T>(), [activation](KernelContext& ctx) {
            ActivateInParallel(activation, ctx.InputFlat<T>("x"), ctx.OutputFlat<T>("y"));
          }};
}

OpDef ActivationOp(const char* name, Activation activation, const char* doc) {
  return {.name = name,
          .doc = doc,
          .inputs = {{"x", "Any shape."}},
          .outputs = {{.name = "y", .doc = "The same shape.", .lod_from = "x"}},
          .shape = [](const ShapeContext& ctx) { return ctx.Input("x"); },
          .kernels = {ActivationKernel<float>(activation), ActivationKernel<double>(activation)},
          .gradient =
              [activation](GradientBuilder& g) {
                g.Accumulate("x", BeforeActivation(activation, g.Output("y"), g.OutputGradient("y")));
              }};
}

template <typename T>
void RunActivationGrad(KernelContext& ctx) {
  const std::span y = ctx.InputFlat<T>("y");
  const std::span dy = ctx.InputFlat<T>("y@GRAD");
  const std::span dx = ctx.OutputFlat<T>("x@GRAD");
  const Activation activation = ActivationOf(ctx);
  ParallelFor(std::ssize(dx), kElementGrain, [&](int64_t begin, int64_t end) {
    CopyElements(dy.subspan(begin, end - begin), dx.subspan(begin));
    kernels::ApplySlope(activation, y.subspan(begin, end - begin), dx.subspan(begin, end - begin));
  });
}

OpDef ActivationGradOp() {
  return {.name = "ActivationGrad",
          .doc = "The gradient of an activation's input, computed from its output. At a kink it is zero.",
          .inputs = {{"y", "What the activation gave."}, {"y@GRAD", "The same shape."}},
          .outputs = {{.name = "x@GRAD", .doc = "The same shape.", .lod_from = "y"}},
          .attrs = {ActivationAttr()},
          .shape = [](const ShapeContext& ctx) { return ctx.Expect("y@GRAD", ctx.Input("y")); },
          .kernels = {{kFloat, RunActivationGrad<float>}, {DType::kFloat64, RunActivationGrad<double>}}};
}

void RunRowSoftmax(KernelContext& ctx) {
  if (ctx.Output("y").size() == 0) return;
  const int64_t last = ctx.Input("x").rank() - 1;
  const MatrixView x = SplitAt<const float>(ctx.Input("x"), last);
  const MatrixView y = SplitAt<float>(ctx.Output("y"), last);
  ParallelFor(x.rows(), RowGrain(x.cols()), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) kernels::SoftmaxOfRow(x.Row(i), y.Row(i));
  });
}

void RowSoftmaxGradient(GradientBuilder& g) {
  g.Accumulate("x", g.graph().Apply("SoftmaxGrad", {{"y", g.Output("y")}, {"y@GRAD", g.OutputGradient("y")}}));
}

OpDef RowSoftmaxOp() {
  return {.name = "Softmax",
          .doc = "Turns scores into probabilities along the last axis. A score of `-inf` gets zero.",
          .inputs = {{"x", "[..., K]."}},
          .outputs = {{.name = "y", .doc = "`exp(x) / Σ exp(x)`.", .lod_from = "x"}},
          .shape = [](const ShapeContext& ctx) { return WithLastAxis(ctx, "x"); },
          .kernels = {{kFloat, RunRowSoftmax}},
          .gradient = RowSoftmaxGradient};
}

void RunRowSoftmaxGrad(KernelContext& ctx) {
  if (ctx.Output("x@GRAD").size() == 0) return;
  const int64_t last = ctx.Input("y").rank() - 1;
  const MatrixView y = SplitAt<const float>(ctx.Input("y"), last);
  const MatrixView dy = SplitAt<const float>(ctx.Input("y@GRAD"), last);
  const MatrixView dx = SplitAt<float>(ctx.Output("x@GRAD"), last);
  ParallelFor(y.rows(), RowGrain(y.cols()), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) kernels::SoftmaxBackward(y.Row(i), dy.Row(i), dx.Row(i));
  });
}

OpDef RowSoftmaxGradOp() {
  return {.name = "SoftmaxGrad",
          .doc = "The gradient of `Softmax`.",
          .inputs = {{"y", "What `Softmax` gave."}, {"y@GRAD", "The same shape."}},
          .outputs = {{.name = "x@GRAD", .doc = "The same shape.", .lod_from = "y"}},
          .shape = [](const ShapeContext& ctx) { return ctx.Expect("y@GRAD", WithLastAxis(ctx, "y")); },
          .kernels = {{kFloat, RunRowSoftmaxGrad}}};
}

}  // namespace

template <typename T>
void ActivateInParallel(Activation activation, std::span<const T> x, std::span<T> y) {
  const bool is_in_place = x.data() == y.data();
  if (is_in_place && activation == Activation::kNone) return;
  ParallelFor(std::ssize(y), kElementGrain, [&](int64_t begin, int64_t end) {
    if (!is_in_place) CopyElements(x.subspan(begin, end - begin), y.subspan(begin));
    kernels::Activate(activation, y.subspan(begin, end - begin));
  });
}

template void ActivateInParallel(Activation, std::span<const float>, std::span<float>);
template void ActivateInParallel(Activation, std::span<const double>, std::span<double>);

Value BeforeActivation(Activation activation, Value y, Value dy) {
  if (activation == Activation::kNone) return dy;
  return y.graph().Apply("ActivationGrad", {{"y", y}, {"y@GRAD", dy}}, {{"activation", std::string(Name(activation))}});
}

Shape WithLastAxis(const ShapeContext& ctx, std::string_view input) {
  if (ctx.Input(input).rank() == 0) throw ctx.Error("expected ", input, " to have an axis, got a scalar");
  return ctx.Input(input);
}

std::vector<OpDef> ActivationOps() {
  return {ActivationOp("Relu", Activation::kRelu, "Computes `max(x, 0)` for each element."),
          ActivationOp("Relu6", Activation::kRelu6, "Clamps each element to the range from 0 to 6."),
          ActivationOp("Tanh", Activation::kTanh, "Computes the hyperbolic tangent of each element."),
          ActivationOp("Sigmoid", Activation::kSigmoid, "Computes `1 / (1 + exp(-x))` for each element."),
          ActivationGradOp(),
          RowSoftmaxOp(),
          RowSoftmaxGradOp()};
}

}  // namespace walnut::ops
