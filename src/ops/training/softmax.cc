#include "kernels/softmax.h"

#include <algorithm>
#include <numeric>

#include "ops/common/definitions.h"
#include "ops/training/training_ops.h"
#include "walnut/training.h"

namespace walnut::ops {
namespace {

OutputShapes SoftmaxShapes(const ShapeContext& ctx) {
  const int64_t count = ctx.Expect("targets", {kUnknown})[0];
  const Shape queries = ctx.Expect("queries", {count, kUnknown});
  const Shape table = ctx.Expect("table", {kUnknown, queries[1]});
  const int64_t classes = ctx.Has("bias") ? ctx.Expect("bias", {table[0]})[0] : table[0];
  const int64_t candidates = ctx.Has("candidates") ? ctx.Expect("candidates", {kUnknown})[0] : classes;
  const int64_t rows = queries[0] == kUnknown || candidates == kUnknown ? kUnknown : queries[0] + candidates;
  return {Shape(), Shape{queries[0], table[1]}, Shape{rows}, Shape{rows, table[1]}, Shape{rows}};
}

// Fills the output `rows`, and returns the candidates' part of it.
std::span<const int64_t> ListRows(KernelContext& ctx, std::span<const int64_t> targets) {
  const std::span rows = ctx.OutputFlat<int64_t>("rows");
  const std::span candidates = rows.subspan(targets.size());
  std::ranges::copy(targets, rows.begin());
  if (ctx.Has("candidates")) {
    std::ranges::copy(AscendingRows(ctx, "table", "candidates"), candidates.begin());
  } else {
    std::iota(candidates.begin(), candidates.end(), 0);
  }
  return candidates;
}

void RunSoftmax(KernelContext& ctx) {
  const std::span targets = CheckedRows(ctx, "table", "targets");
  const kernels::SoftmaxInputs inputs = {ctx.InputMatrix<float>("queries"), ctx.InputMatrix<float>("table"),
                                         ctx.Has("bias") ? ctx.InputFlat<float>("bias") : std::span<const float>(),
                                         targets, ListRows(ctx, targets)};
  std::optional<kernels::SoftmaxGradients> gradients;
  if (ctx.Wants("queries_gradient") || ctx.Wants("table_gradient") || ctx.Wants("bias_gradient")) {
    gradients = {ctx.OutputMatrix<float>("queries_gradient"), ctx.OutputMatrix<float>("table_gradient"),
                 ctx.Wants("bias_gradient") ? ctx.OutputFlat<float>("bias_gradient") : std::span<float>()};
  }
  Tensor scratch = ctx.Scratch(kFloat, {kernels::SoftmaxScratchSize(inputs)});
  const double loss = kernels::SoftmaxCrossEntropy(inputs, gradients ? &*gradients : nullptr, scratch.Flat<float>());
  ctx.OutputFlat<float>("loss")[0] = static_cast<float>(loss);
}

void SoftmaxGradient(GradientBuilder& g) {
  const auto scaled = [&](const std::string& input) {
    return Scale(g.Output(input + "_gradient"), g.OutputGradient("loss"));
  };
  if (g.Wants("queries")) g.Accumulate("queries", scaled("queries"));
  for (const char* input : {"table", "bias"}) {
    if (g.Wants(input)) g.AccumulateRows(input, g.Output("rows"), scaled(input));
  }
}

}  // namespace

OpDef SoftmaxCrossEntropyOp() {
  return {.name = "SoftmaxCrossEntropy",
          .doc =
              "The loss of picking each query's target among the rows of a table. A row's score is `query · row + "
              "bias`. The softmax is fused with that product, so the scores are never all stored, and the same pass "
              "makes the gradients if they are wanted. For a sampled softmax, give `candidates`, and subtract from "
              "each row's bias the logarithm of its chance to be among them.",
          .inputs = {{"queries", "[T, D]."},
                     {"table", "[N, D]."},
                     {.name = "bias", .doc = "[N].", .arity = Arity::kOptional},
                     {"targets", "[T], each from 0 to N - 1.", DType::kInt64},
                     {"candidates",
                      "[K], strictly ascending: the rows that compete with each target. All by default. A target "
                      "that is among them counts once.",
                      DType::kInt64, Arity::kOptional}},
          .outputs = {{"loss", "A scalar: the mean of `-log softmax(scores)[target]`, or zero without queries."},
                      GradientOutput("queries_gradient", "[T, D]."),
                      {"rows", "[T + K]: the targets, and then the candidates.", DType::kInt64},
                      GradientOutput("table_gradient", "[T + K, D], to be summed by `rows`."),
                      GradientOutput("bias_gradient", "[T + K], likewise.")},
          .shape = SoftmaxShapes,
          .kernels = {{kFloat, RunSoftmax}},
          .gradient = SoftmaxGradient};
}

}  // namespace walnut::ops
