// Two RNN layers that read the same sequences in opposite directions, as TFLite's BIDIRECTIONAL_SEQUENCE_RNN does.

#include <array>
#include <string>

#include "core/parallel.h"
#include "ops/common/definitions.h"
#include "ops/rnn/layer.h"
#include "ops/rnn/rnn_ops.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

// The forward direction comes first in each of these pairs.
constexpr std::array<RnnNames, 2> kDirectionNames = {
    RnnNames{"input",
             "aux_input",
             {"fw_input_weights", "fw_aux_input_weights", "fw_recurrent_weights"},
             {"fw_input_weights_scale", "fw_aux_input_weights_scale", "fw_recurrent_weights_scale"},
             "fw_bias",
             "fw_hidden_state"},
    RnnNames{"input",
             "aux_input",
             {"bw_input_weights", "bw_aux_input_weights", "bw_recurrent_weights"},
             {"bw_input_weights_scale", "bw_aux_input_weights_scale", "bw_recurrent_weights_scale"},
             "bw_bias",
             "bw_hidden_state"}};
constexpr std::array<const char*, 2> kDirectionOutputs = {"fw_output", "bw_output"};

// An auxiliary input without any weights of its own is the backward direction's input.
std::array<RnnNames, 2> DirectionsOf(const OpContext& ctx) {
  auto [forward, backward] = kDirectionNames;
  if (ctx.Has("aux_input") && !ctx.Has(forward.weights[1]) && !ctx.Has(backward.weights[1])) {
    backward.input = "aux_input";
    forward.aux_input = backward.aux_input = {};
  }
  return {forward, backward};
}

OutputShapes BidirectionalShapes(const ShapeContext& ctx) {
  if (ctx.Has("aux_input")) ctx.Expect("aux_input", {ctx.Expect("input", {kUnknown, kUnknown})[0], kUnknown});
  OutputShapes outputs;
  for (const RnnNames& names : DirectionsOf(ctx)) {
    outputs.shapes.push_back(RnnOutputShape(ctx, RnnForm::kSequence, names));
    CheckScales(ctx, names);
    const Tensor* own = ctx.Known(names.input);
    if (const Tensor* input = ctx.Known("input"); own != nullptr && input != nullptr && own->lod() != input->lod()) {
      throw ctx.Error("expected aux_input to have the LoD of input, since the backward direction reads it instead");
    }
  }
  return outputs;
}

void RunBidirectional(KernelContext& ctx) {
  const std::array names = DirectionsOf(ctx);
  const std::array outputs = {ctx.OutputMatrix<float>(kDirectionOutputs[0]),
                              ctx.OutputMatrix<float>(kDirectionOutputs[1])};
  const bool is_constant = HasConstantWeights(ctx, names[0]) && HasConstantWeights(ctx, names[1]);
  const auto pack = [&] { return std::array{PackRnn(ctx, names[0]), PackRnn(ctx, names[1])}; };
  WithPrepared(ctx, is_constant, pack, [&](const std::array<PackedRnn, 2>& layers) {
    ParallelFor(2, 1, [&](int64_t direction, int64_t) {
      RunRnnSequences(ctx, names[direction], layers[direction], direction == 1, outputs[direction]);
    });
  });
}

void BidirectionalGradient(GradientBuilder& g) {
  const std::array names = DirectionsOf(g);
  for (const int direction : {0, 1}) {
    const Attrs attrs = {{"activation", g.Attr<std::string>("activation")}, {"reverse", direction == 1}};
    AddRnnGradient(g, "RnnSequenceGrad", names[direction], kDirectionOutputs[direction], attrs);
  }
}

// The required inputs come first, so that Python can take them by position.
std::vector<InputDef> BidirectionalInputs() {
  std::vector<InputDef> inputs = {RnnInputs(RnnForm::kSequence)[0]};
  for (const RnnNames& names : kDirectionNames) {
    inputs.push_back({std::string(names.weights[0]), "[U, I]. Each direction has its own U."});
    inputs.push_back({std::string(names.weights[2]), "[U, U]."});
    inputs.push_back({std::string(names.bias), "[U].", DType::kFloat32});
  }
  inputs.push_back({"aux_input",
                    "[T, A]. With auxiliary weights, both directions read it besides `input`. Without them, the "
                    "backward direction reads it in place of `input`, and it needs the same LoD.",
                    DType::kFloat32, Arity::kOptional});
  for (const RnnNames& names : kDirectionNames) {
    inputs.push_back({std::string(names.weights[1]), "[U, A], for both directions or neither.", {}, Arity::kOptional});
    inputs.push_back({std::string(names.state), "[S, U], the states to start from. Zeros by default.", DType::kFloat32,
                      Arity::kOptional});
  }
  for (const RnnNames& names : kDirectionNames) AddScaleInputs(names, inputs);
  return inputs;
}

OutputDef DirectionOutput(int direction, const char* doc) {
  return {.name = kDirectionOutputs[direction], .doc = doc, .type = DType::kFloat32, .lod_from = "input"};
}

}  // namespace

OpDef BidirectionalRnnSequenceOp() {
  return {.name = "BidirectionalRnnSequence",
          .doc =
              "Runs one `RnnSequence` forwards and another backwards. To stack a second layer on it, give that "
              "`fw_output` as its `input` and `bw_output` as its `aux_input`. int8 weights select the hybrid form, "
              "which has no gradient.",
          .inputs = BidirectionalInputs(),
          .outputs = {DirectionOutput(0, "[T, U], the state after a sequence's rows up to this one."),
                      DirectionOutput(1, "[T, U], the state after a sequence's rows from the last down to this one.")},
          .attrs = {ActivationAttr()},
          .shape = BidirectionalShapes,
          .kernels = {{DType::kFloat32, RunBidirectional}, {DType::kInt8, RunBidirectional}},
          .gradient = BidirectionalGradient};
}

}  // namespace walnut::ops
