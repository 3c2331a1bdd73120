// The mappings of the RNN. ONNX's own RNN needs padded sequences, and lacks several of the activations and the int8
// form. So a sequence becomes a Scan over the rows as they lie.

#include "ops/onnx/layers.h"

namespace walnut::ops::onnx {
namespace {

using formats::onnx::WithSpareRow;

// Says which of a node's inputs make up one layer.
struct LayerInputs {
  std::string prefix;  // It stands before the names of the weights, the bias and the state.
  std::string input = "input";
  bool is_reversed = false;
};

class MappedRnn {
 public:
  MappedRnn(MappingContext& ctx, const LayerInputs& names)
      : activation_(ParseActivation(ctx.Attr<std::string>("activation"))) {
    Builder& onnx = ctx.onnx();
    const auto weights = [&](const std::string& name) {
      return WeightsIn(ctx, names.prefix + name, names.prefix + name + "_scale", /*is_transposed=*/true);
    };
    recurrent_ = weights("recurrent_weights");
    input_terms_ = onnx.Add(
        "Add", {ctx.Input(names.prefix + "bias"), weights("input_weights").Apply(onnx, ctx.Input(names.input))});
    if (ctx.Has("aux_input") && ctx.Has(names.prefix + "aux_input_weights")) {
      input_terms_ = onnx.Add("Add", {input_terms_, weights("aux_input_weights").Apply(onnx, ctx.Input("aux_input"))});
    }
  }

  // Returns the part of each row's sum that does not depend on the state.
  const Id& input_terms() const { return input_terms_; }

  Id Step(Builder& onnx, const Id& terms, const Id& state) const {
    return Activate(onnx, activation_, onnx.Add("Add", {terms, recurrent_.Apply(onnx, state)}));
  }

 private:
  Activation activation_;
  DenseWeights recurrent_;
  Id input_terms_;
};

void MapRnnStep(MappingContext& ctx) {
  const MappedRnn layer(ctx, {});
  ctx.Set("output", layer.Step(ctx.onnx(), layer.input_terms(), ctx.Input("hidden_state")));
}

// The body carries the state and the previous row's sequence, and takes the state from `first_states` whenever another
// sequence begins.
Builder ScanBody(const Builder& outer, const MappedRnn& layer, const Id& first_states) {
  Builder body = outer.Subgraph();
  const Id carried_state = body.Input("", DType::kFloat32, {kUnknown});
  const Id previous_sequence = body.Input("", DType::kInt64, Shape());
  const Id terms = body.Input("", DType::kFloat32, {kUnknown});
  const Id sequence = body.Input("", DType::kInt64, Shape());
  const Id continues = body.Add("Equal", {sequence, previous_sequence});
  const Id state = body.Add("Where", {continues, carried_state, body.Add("Gather", {first_states, sequence})});
  const Id output = layer.Step(body, terms, state);
  body.Output("", output, DType::kFloat32, {kUnknown});
  body.Output("", sequence, DType::kInt64, Shape());
  body.Output("", output, DType::kFloat32, {kUnknown});
  return body;
}

Id ScanSequences(MappingContext& ctx, const LayerInputs& names) {
  Builder& onnx = ctx.onnx();
  const MappedRnn layer(ctx, names);
  const Id offsets = ctx.Offsets("input");
  const Id units = onnx.Add("Shape", {ctx.Input(names.prefix + "bias")});
  const std::string given_states = names.prefix + "hidden_state";
  const Id first_states =
      ctx.Has(given_states)
          ? WithSpareRow(onnx, ctx.Input(given_states), 2)
          : onnx.Add("ConstantOfShape",
                     {onnx.Add("Concat", {onnx.Add("Shape", {offsets}), units}, {{"axis", int64_t{0}}})});

  const Builder body = ScanBody(onnx, layer, first_states);
  const int64_t direction = names.is_reversed ? 1 : 0;
  const std::vector<Id> scanned =
      onnx.AddWithOutputs(3, "Scan",
                          {onnx.Add("ConstantOfShape", {units}), onnx.Int(-1),
                           WithSpareRow(onnx, layer.input_terms(), 2), formats::onnx::SequenceOfEachRow(onnx, offsets)},
                          {{"body", &body},
                           {"num_scan_inputs", int64_t{2}},
                           {"scan_input_directions", formats::onnx::List({direction, direction})},
                           {"scan_output_directions", formats::onnx::List({direction})}});
  return formats::onnx::Rows(onnx, scanned[2], 0, -1);
}

void MapRnnSequence(MappingContext& ctx) {
  ctx.Set("output", ScanSequences(ctx, {.is_reversed = ctx.Attr<bool>("reverse")}));
}

// An auxiliary input without weights of its own is the backward direction's input.
void MapBidirectionalRnn(MappingContext& ctx) {
  const bool is_stacked = ctx.Has("aux_input") && !ctx.Has("bw_aux_input_weights");
  ctx.Set("fw_output", ScanSequences(ctx, {.prefix = "fw_"}));
  ctx.Set("bw_output",
          ScanSequences(ctx, {.prefix = "bw_", .input = is_stacked ? "aux_input" : "input", .is_reversed = true}));
}

}  // namespace

Mappings RnnMappings() {
  return {
      {"RnnBatchStep", MapRnnStep}, {"RnnSequence", MapRnnSequence}, {"BidirectionalRnnSequence", MapBidirectionalRnn}};
}

}  // namespace walnut::ops::onnx
