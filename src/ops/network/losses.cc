// The losses of a classifier and of a ranker. Each makes its gradients in the same pass, if they are wanted.

#include <algorithm>

#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/activation.h"
#include "kernels/probabilities.h"
#include "kernels/rowwise.h"
#include "ops/common/definitions.h"
#include "ops/network/network_ops.h"
#include "ops/training/training_ops.h"
#include "walnut/training.h"

namespace walnut::ops {
namespace {

// Returns the elements of a gradient output, or nothing if it is not wanted.
std::span<float> WantedGradient(KernelContext& ctx, const std::string& input) {
  return ctx.Wants(input + "_gradient") ? ctx.OutputFlat<float>(input + "_gradient") : std::span<float>();
}

void FusedLossGradient(GradientBuilder& g) {
  for (const InputDef& input : g.def().inputs) {
    if (!g.Wants(input.name)) continue;
    g.Accumulate(input.name, Scale(g.Output(input.name + "_gradient"), g.OutputGradient("loss")));
  }
}

float ShareOfMean(int64_t count) { return 1 / static_cast<float>(std::max<int64_t>(count, 1)); }

OutputShapes SigmoidLossShapes(const ShapeContext& ctx) {
  const Shape shape = ctx.Expect("targets", ctx.Input("logits"));
  return {Shape(), shape, shape};
}

void RunSigmoidLoss(KernelContext& ctx) {
  constexpr int64_t kGrain = 4096;  // A block is summed in float32, so it stays short.
  const std::span logits = ctx.InputFlat<float>("logits");
  const std::span targets = ctx.InputFlat<float>("targets");
  const std::span logits_gradient = WantedGradient(ctx, "logits");
  const std::span targets_gradient = WantedGradient(ctx, "targets");
  const float share = ShareOfMean(std::ssize(logits));
  const double sum = ParallelSum(std::ssize(logits), kGrain, [&](int64_t begin, int64_t end) {
    const auto block = [&](auto all) { return all.subspan(begin, end - begin); };
    if (!logits_gradient.empty()) {
      const std::span slopes = block(logits_gradient);
      CopyElements(block(logits), slopes);
      kernels::Activate(Activation::kSigmoid, slopes);
      kernels::Combine(share, slopes, -share, block(targets), slopes);
    }
    if (!targets_gradient.empty()) kernels::Combine(-share, block(logits), 0, block(logits), block(targets_gradient));
    return kernels::SumSigmoidLosses(block(logits), block(targets));
  });
  ctx.OutputFlat<float>("loss")[0] = static_cast<float>(sum * share);
}

OutputShapes ListLossShapes(const ShapeContext& ctx) {
  const Shape shape = ctx.Expect("targets", ctx.Input("scores"));
  if (!MayEqual(shape, {kUnknown}) && !MayEqual(shape, {kUnknown, 1})) {
    throw ctx.Error("expected scores to be [T] or [T,1], got ", shape);
  }
  SequenceCount(ctx, "scores");
  return {Shape(), shape, shape};
}

// Returns the loss of one list, which is not empty, and writes `share` times its gradients. That of the targets may be
// left empty.
double ListLoss(std::span<const float> scores, std::span<const float> targets, float share,
                std::span<float> scores_gradient, std::span<float> targets_gradient) {
  const double log_sum = kernels::SoftmaxOfRow(scores, scores_gradient);
  double loss = 0;
  double weight = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    if (targets[i] == 0) continue;  // Such a row may be masked by a score of -inf.
    loss += targets[i] * (log_sum - scores[i]);
    weight += targets[i];
  }
  kernels::Combine(static_cast<float>(share * weight), scores_gradient, -share, targets, scores_gradient);
  for (size_t i = 0; i < targets_gradient.size(); ++i) {
    targets_gradient[i] = static_cast<float>(share * (log_sum - scores[i]));
  }
  return loss;
}

void RunListLoss(KernelContext& ctx) {
  const std::vector<int64_t>& offsets = ctx.Input("scores").lod().back();
  const std::span scores = ctx.InputFlat<float>("scores");
  const std::span targets = ctx.InputFlat<float>("targets");
  const std::span scores_gradient = ctx.OutputFlat<float>("scores_gradient");  // The softmax needs it in any case.
  const std::span targets_gradient = WantedGradient(ctx, "targets");
  const int64_t count = std::ssize(offsets) - 1;
  const float share = ShareOfMean(count);
  const double sum = ParallelSum(count, RowGrain(std::ssize(scores) / (count + 1)), [&](int64_t begin, int64_t end) {
    double losses = 0;
    for (int64_t list = begin; list < end; ++list) {
      const int64_t length = offsets[list + 1] - offsets[list];
      if (length == 0) continue;
      const auto rows = [&](auto all) { return all.empty() ? all : all.subspan(offsets[list], length); };
      losses += ListLoss(rows(scores), rows(targets), share, rows(scores_gradient), rows(targets_gradient));
    }
    return losses;
  });
  ctx.OutputFlat<float>("loss")[0] = static_cast<float>(sum * share);
}

}  // namespace

OpDef SigmoidCrossEntropyOp() {
  return {.name = "SigmoidCrossEntropy",
          .doc = "The loss of predicting each target with the sigmoid of its logit, as for clicks.",
          .inputs = {{"logits", "Any shape."}, {"targets", "The same shape: 1 for yes and 0 for no, or in between."}},
          .outputs = {{"loss",
                       "A scalar: the mean of `-t log sigmoid(z) - (1 - t) log sigmoid(-z)`, or zero without logits."},
                      GradientOutput("logits_gradient", "In the shape of `logits`."),
                      GradientOutput("targets_gradient", "Likewise.")},
          .shape = SigmoidLossShapes,
          .kernels = {{kFloat, RunSigmoidLoss}},
          .gradient = FusedLossGradient};
}

OpDef ListSoftmaxCrossEntropyOp() {
  return {.name = "ListSoftmaxCrossEntropy",
          .doc =
              "The loss of picking the wanted rows of each list by a softmax over its scores, as for a ranker. A list "
              "may have any number of wanted rows. Its targets are not normalised, so their sum is its weight.",
          .inputs = {{"scores", "[T] or [T, 1], with a LoD whose last level groups the rows into lists."},
                     {"targets", "The same shape: each row's weight, which is 0 unless the row is wanted."}},
          .outputs = {{"loss", "A scalar: the mean over all lists of `-Σ targets log softmax(scores)`."},
                      GradientOutput("scores_gradient", "In the shape of `scores`."),
                      GradientOutput("targets_gradient", "Likewise.")},
          .shape = ListLossShapes,
          .kernels = {{kFloat, RunListLoss}},
          .gradient = FusedLossGradient};
}

}  // namespace walnut::ops
