#include "ops/rnn/rnn_ops.h"

#include <algorithm>

#include "core/parallel.h"
#include "ops/common/definitions.h"
#include "ops/rnn/layer.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

template <RnnForm kForm>
Shape ForwardShape(const ShapeContext& ctx) {
  Shape shape = RnnOutputShape(ctx, kForm);
  CheckScales(ctx, kPlainNames);
  return shape;
}

std::vector<InputDef> InputsWithScales(RnnForm form) {
  std::vector<InputDef> inputs = RnnInputs(form);
  AddScaleInputs(kPlainNames, inputs);
  return inputs;
}

// `layer(begin, end)` gives the RnnLayer for those rows of the batch.
template <typename LayerFor>
void StepInBlocks(KernelContext& ctx, const LayerFor& layer) {
  const MatrixView out = ctx.OutputMatrix<float>("output");
  const MatrixView x = ctx.InputMatrix<float>("input");
  const MatrixView aux_x = OptionalMatrix(ctx, "aux_input");
  const MatrixView state = ctx.InputMatrix<float>("hidden_state");
  constexpr int64_t kGrain = 48;
  ParallelFor(out.rows(), kGrain, [&](int64_t begin, int64_t end) {
    layer(begin, end)
        .Step(x.Rows(begin, end), aux_x.empty() ? aux_x : aux_x.Rows(begin, end), state.Rows(begin, end),
              out.Rows(begin, end));
  });
}

void RunFloatStep(KernelContext& ctx) {
  const auto [input, aux, recurrent, bias] = FloatWeights(ctx, kPlainNames);
  const kernels::RnnLayer<MatrixView<const float>> layer = {input, aux, recurrent, bias, ActivationOf(ctx)};
  StepInBlocks(ctx, [&](int64_t, int64_t) { return layer; });
}

void RunHybridStep(KernelContext& ctx) {
  const HybridRnnWeights weights = HybridWeights(ctx, kPlainNames);
  const int64_t widest = std::max({weights.input_weights.values.cols(), weights.aux_input_weights.values.cols(),
                                   weights.recurrent_weights.values.cols()});
  const int64_t batch = ctx.Input("input").shape()[0];
  Tensor values = ctx.Scratch(DType::kInt8, {batch, widest});
  Tensor scales = ctx.Scratch(DType::kFloat32, {batch});
  StepInBlocks(ctx, [&](int64_t begin, int64_t end) {
    const auto term = [&](QuantizedWeights matrix) {
      return kernels::Int8Term{matrix,
                               {values.Matrix<int8_t>().Rows(begin, end).Cols(0, matrix.values.cols()),
                                scales.Flat<float>().subspan(begin, end - begin)}};
    };
    return kernels::RnnLayer<kernels::Int8Term>{term(weights.input_weights), term(weights.aux_input_weights),
                                                term(weights.recurrent_weights), weights.bias, ActivationOf(ctx)};
  });
}

// Packing costs more than one step saves, so only constant weights are packed.
void RunStep(KernelContext& ctx) {
  if (ctx.Output("output").size() == 0) return;
  if (!HasConstantWeights(ctx, kPlainNames)) return IsHybrid(ctx, kPlainNames) ? RunHybridStep(ctx) : RunFloatStep(ctx);
  const auto step = [&](const auto& layer) {
    StepInBlocks(ctx, [&](int64_t, int64_t) -> const auto& { return layer; });
  };
  std::visit(step, ctx.State<PackedRnn>([&] { return PackRnn(ctx, kPlainNames); }));
}

void RunSequence(KernelContext& ctx) {
  const auto pack = [&] { return PackRnn(ctx, kPlainNames); };
  WithPrepared(ctx, HasConstantWeights(ctx, kPlainNames), pack, [&](const PackedRnn& layer) {
    RunRnnSequences(ctx, kPlainNames, layer, ctx.Attr<bool>("reverse"), ctx.OutputMatrix<float>("output"));
  });
}

void RnnGradient(GradientBuilder& g) { AddRnnGradient(g, g.def().name + "Grad", kPlainNames, "output", g.attrs()); }

}  // namespace

OpDef RnnStepOp() {
  return {.name = "RnnBatchStep",
          .doc =
              "One time step of a plain RNN for a whole batch. Each row gives `activation(bias + input_weights · input "
              "+ aux_input_weights · aux_input + recurrent_weights · hidden_state)`. int8 weights select the hybrid "
              "form, which quantises each row of the inputs and the state, and has no gradient.",
          .inputs = InputsWithScales(RnnForm::kStep),
          .outputs = {{"output", "[B, U], which is also the next state.", DType::kFloat32}},
          .attrs = {ActivationAttr()},
          .shape = ForwardShape<RnnForm::kStep>,
          .kernels = {{DType::kFloat32, RunStep}, {DType::kInt8, RunStep}},
          .gradient = RnnGradient};
}

OpDef RnnSequenceOp() {
  return {
      .name = "RnnSequence",
      .doc =
          "Runs `RnnBatchStep` along sequences of any lengths, without padding. A sequence's results never depend "
          "on the others. int8 weights select the hybrid form, which has no gradient.",
      .inputs = InputsWithScales(RnnForm::kSequence),
      .outputs = {{.name = "output",
                   .doc = "[T, U], the state after each row.",
                   .type = DType::kFloat32,
                   .lod_from = "input"}},
      .attrs = {ActivationAttr(),
                {"reverse", "Reads each sequence from its last row to its first. The output keeps the input's order.",
                 AttrType::kBool, false}},
      .shape = ForwardShape<RnnForm::kSequence>,
      .kernels = {{DType::kFloat32, RunSequence}, {DType::kInt8, RunSequence}},
      .gradient = RnnGradient};
}

}  // namespace walnut::ops
