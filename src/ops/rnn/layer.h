// One RNN layer among an operator's inputs: its checks, its weights and its gradient. A bidirectional operator has two.
#pragma once

#include <array>
#include <string_view>
#include <variant>
#include <vector>

#include "kernels/rnn.h"
#include "walnut/op_def.h"

namespace walnut::ops {

enum class RnnForm { kStep, kSequence };

// The names of the inputs that make up a layer.
struct RnnNames {
  std::string_view input;
  std::string_view aux_input;               // It is empty if the layer reads none.
  std::array<std::string_view, 3> weights;  // Those of the input, the auxiliary input and the state.
  std::array<std::string_view, 3> scales;
  std::string_view bias;
  std::string_view state;
};

inline constexpr RnnNames kPlainNames = {"input",
                                         "aux_input",
                                         {"input_weights", "aux_input_weights", "recurrent_weights"},
                                         {"input_weights_scale", "aux_input_weights_scale", "recurrent_weights_scale"},
                                         "bias",
                                         "hidden_state"};

inline bool IsGiven(const OpContext& ctx, std::string_view input) { return !input.empty() && ctx.Has(input); }

inline bool IsHybrid(const OpContext& ctx, const RnnNames& names) {
  return ctx.InputType(names.weights[0]) == DType::kInt8;
}

// Returns the input, or an empty view if it is not given.
inline MatrixView<const float> OptionalMatrix(const KernelContext& ctx, std::string_view input) {
  return IsGiven(ctx, input) ? ctx.InputMatrix<float>(input) : MatrixView<const float>();
}

// Returns the definitions of the inputs in kPlainNames, without the scales.
std::vector<InputDef> RnnInputs(RnnForm form);
void AddScaleInputs(const RnnNames& names, std::vector<InputDef>& inputs);

// Checks the shapes of all the layer's inputs but its scales, and returns that of its output.
Shape RnnOutputShape(const ShapeContext& ctx, RnnForm form, const RnnNames& names = kPlainNames);
void CheckScales(const ShapeContext& ctx, const RnnNames& names);

RnnWeights FloatWeights(const KernelContext& ctx, const RnnNames& names);
HybridRnnWeights HybridWeights(const KernelContext& ctx, const RnnNames& names);

// A packed layer borrows its bias, so it may be kept between runs only if HasConstantWeights.
using PackedRnn = std::variant<kernels::RnnLayer<kernels::PackedMatrix<float>>, kernels::RnnLayer<kernels::PackedInt8>>;
PackedRnn PackRnn(const KernelContext& ctx, const RnnNames& names);
bool HasConstantWeights(const KernelContext& ctx, const RnnNames& names);

kernels::Sequences SequencesOf(const KernelContext& ctx, const RnnNames& names, bool is_reversed);
void RunRnnSequences(const KernelContext& ctx, const RnnNames& names, const PackedRnn& packed, bool is_reversed,
                     MatrixView<float> out);

// Adds a node of `gradient_op` for the layer that made `output`, and gives the layer's inputs their gradients.
void AddRnnGradient(GradientBuilder& g, std::string_view gradient_op, const RnnNames& names, std::string_view output,
                    const Attrs& attrs);

}  // namespace walnut::ops
