// The operators that keep a network's training steady: layer normalisation, dropout and gradient clipping.

#include <cmath>
#include <functional>
#include <numeric>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "core/random.h"
#include "kernels/parallel_matmul.h"
#include "kernels/rowwise.h"
#include "ops/training/training_ops.h"
#include "walnut/training.h"

namespace walnut::ops {
namespace {

Shape NormShape(const ShapeContext& ctx) {
  const int64_t width = ctx.Expect("bias", ctx.Expect("gain", {kUnknown}))[0];
  return ctx.Expect("x", {kUnknown, width});
}

OutputShapes NormGradientShapes(const ShapeContext& ctx) {
  const Shape x = ctx.Expect("y@GRAD", NormShape(ctx));
  return {x, x.Slice(1), x.Slice(1)};
}

kernels::LayerNorm NormOf(const KernelContext& ctx) {
  return {ctx.InputFlat<float>("gain"), ctx.InputFlat<float>("bias"), static_cast<float>(ctx.Attr<double>("epsilon"))};
}

void RunNorm(KernelContext& ctx) {
  const MatrixView x = ctx.InputMatrix<float>("x");
  const MatrixView y = ctx.OutputMatrix<float>("y");
  ParallelFor(x.rows(), RowGrain(x.cols()), [&](int64_t begin, int64_t end) {
    kernels::Normalize(NormOf(ctx), x.Rows(begin, end), y.Rows(begin, end));
  });
}

void RunNormGrad(KernelContext& ctx) {
  const MatrixView x = ctx.InputMatrix<float>("x");
  const MatrixView dy = ctx.InputMatrix<float>("y@GRAD");
  const MatrixView dx = ctx.OutputMatrix<float>("x@GRAD");
  const int64_t grain = RowGrain(x.cols());
  Matrix<float> gains(CeilDiv(x.rows(), grain), x.cols(), 0);  // A row for each task.
  Matrix<float> biases = gains;
  ParallelFor(x.rows(), grain, [&](int64_t begin, int64_t end) {
    kernels::NormalizeBackward(NormOf(ctx), x.Rows(begin, end), dy.Rows(begin, end),
                               {dx.Rows(begin, end), gains.Row(begin / grain), biases.Row(begin / grain)});
  });
  kernels::SumRows<float>(gains.view(), ctx.OutputFlat<float>("gain@GRAD"));
  kernels::SumRows<float>(biases.view(), ctx.OutputFlat<float>("bias@GRAD"));
}

void NormGradient(GradientBuilder& g) {
  std::vector<Argument<Value>> inputs = g.Inputs();
  inputs.emplace_back("y@GRAD", g.OutputGradient("y"));
  const Node gradients = g.graph().Apply("LayerNormGrad", inputs, g.attrs());
  for (const std::string input : {"x", "gain", "bias"}) g.Accumulate(input, gradients[input + "@GRAD"]);
}

OpDef LayerNormOp() {
  return {.name = "LayerNorm",
          .doc = "Normalises each row by its own mean and variance.",
          .inputs = {{"x", "[N, D]."}, {"gain", "[D]."}, {"bias", "[D]."}},
          .outputs = {{.name = "y", .doc = "`gain * (x - mean) / sqrt(variance + epsilon) + bias`.", .lod_from = "x"}},
          .attrs = {{"epsilon", "Added to the variance.", AttrType::kFloat, kernels::kLayerNormEpsilon, 0}},
          .shape = NormShape,
          .kernels = {{kFloat, RunNorm}},
          .gradient = NormGradient};
}

OpDef LayerNormGradOp() {
  OpDef forward = LayerNormOp();
  forward.inputs.push_back({"y@GRAD", "[N, D]."});
  return {
      .name = "LayerNormGrad",
      .doc = "The gradients of `LayerNorm`.",
      .inputs = std::move(forward.inputs),
      .outputs = {{.name = "x@GRAD", .doc = "[N, D].", .lod_from = "x"}, {"gain@GRAD", "[D]."}, {"bias@GRAD", "[D]."}},
      .attrs = std::move(forward.attrs),
      .shape = NormGradientShapes,
      .kernels = {{kFloat, RunNormGrad}}};
}

Shape DropoutShape(const ShapeContext& ctx) {
  const double rate = ctx.Attr<double>("rate");
  if (rate >= 1) throw ctx.Error("expected the attribute rate to be below 1, got ", rate);
  ctx.Expect("seed", {});
  return ctx.Input("x");
}

void RunDropout(KernelContext& ctx) {
  const std::span x = ctx.InputFlat<float>("x");
  const std::span y = ctx.OutputFlat<float>("y");
  const double rate = ctx.Attr<double>("rate");
  const auto threshold = static_cast<uint16_t>(rate * 0x1p16);
  const float factors[] = {0, static_cast<float>(1 / (1 - rate))};  // Indexed, because a branch would be a coin toss.
  const uint64_t seed = Random(ctx.InputScalar<int64_t>("seed"), ctx.Attr<int64_t>("stream")).Next();
  ParallelFor(std::ssize(y), kElementGrain, [&](int64_t begin, int64_t end) {
    constexpr int64_t kPerDraw = 4;
    Random random(seed, begin);
    for (int64_t first = begin; first < end; first += kPerDraw) {
      uint64_t bits = random.Next();
      for (int64_t i = first; i < std::min(first + kPerDraw, end); ++i, bits >>= 16) {
        y[i] = x[i] * factors[static_cast<uint16_t>(bits) >= threshold ? 1 : 0];
      }
    }
  });
}

void DropoutGradient(GradientBuilder& g) {
  g.Accumulate("x", g.graph().Apply("Dropout", {{"x", g.OutputGradient("y")}, {"seed", g.Input("seed")}}, g.attrs()));
}

OpDef DropoutOp() {
  return {.name = "Dropout",
          .doc =
              "Multiplies random elements by zero, and the others by `1 / (1 - rate)`. Which ones depends on the seed "
              "and the stream alone, so the gradient needs no stored mask.",
          .inputs = {{"x", "Any shape."}, {"seed", "A scalar. Feed a new one for each step.", DType::kInt64}},
          .outputs = {{.name = "y", .doc = "The same shape.", .lod_from = "x"}},
          .attrs = {{"rate", "An element's chance to be dropped, below 1.", AttrType::kFloat, std::nullopt, 0},
                    {"stream", "Tells apart the nodes that share a seed.", AttrType::kInt, int64_t{0}}},
          .shape = DropoutShape,
          .kernels = {{kFloat, RunDropout}},
          .gradient = DropoutGradient};
}

template <typename T>
void RunClipFactor(KernelContext& ctx) {
  double squares = 0;
  for (int64_t part = 0; part < ctx.Count("tensors"); ++part) {
    const std::span x = ctx.Input("tensors", part).Flat<T>();
    squares += ParallelSum(std::ssize(x), kElementGrain, [&](int64_t begin, int64_t end) {
      return std::transform_reduce(x.begin() + begin, x.begin() + end, 0.0, std::plus(),
                                   [](double v) { return v * v; });
    });
  }
  const double norm = std::sqrt(squares);
  const double most = ctx.Attr<double>("max_norm");
  ctx.OutputFlat<T>("factor")[0] = static_cast<T>(norm > most ? most / norm : 1);
  ctx.OutputFlat<T>("norm")[0] = static_cast<T>(norm);
}

OpDef ClipFactorOp() {
  return {.name = "ClipFactor",
          .doc = "Finds the factor that keeps the joint Euclidean norm of some tensors, such as gradients, in bounds.",
          .inputs = {{"tensors", "Any shapes.", {}, Arity::kList}},
          .outputs = {{"factor", "A scalar: `min(1, max_norm / norm)`."}, {"norm", "A scalar."}},
          .attrs = {{"max_norm", "The bound.", AttrType::kFloat, std::nullopt, 0}},
          .shape = [](const ShapeContext&) { return OutputShapes{Shape(), Shape()}; },
          .kernels = {{kFloat, RunClipFactor<float>}, {DType::kFloat64, RunClipFactor<double>}}};
}

}  // namespace

std::vector<OpDef> LayerOps() { return {LayerNormOp(), LayerNormGradOp(), DropoutOp(), ClipFactorOp()}; }

}  // namespace walnut::ops
