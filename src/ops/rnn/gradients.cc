// The gradients of the RNN's float forms.

#include <array>
#include <string>

#include "core/copy.h"
#include "core/errors.h"
#include "kernels/parallel_matmul.h"
#include "ops/common/definitions.h"
#include "ops/rnn/layer.h"
#include "ops/rnn/rnn_ops.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

using kernels::ParallelMatMul;
using kernels::Transposed;

std::string GradientOf(const std::string& input) { return input + "@GRAD"; }

// Those that have a gradient, in the order of the gradient operators' outputs.
constexpr std::array<const char*, 7> kFloatInputs = {
    "input", "input_weights", "aux_input", "aux_input_weights", "recurrent_weights", "bias", "hidden_state"};

template <RnnForm kForm>
OutputShapes RnnGradientShapes(const ShapeContext& ctx) {
  ctx.Expect("output@GRAD", ctx.Expect("output", RnnOutputShape(ctx, kForm)));
  OutputShapes all;
  for (const char* input : kFloatInputs) all.shapes.push_back(ctx.Has(input) ? ctx.Input(input) : Shape::Unknown());
  return all;
}

// Where a gradient goes: empty if it is not wanted.
MatrixView<float> Wanted(KernelContext& ctx, const char* input) {
  return ctx.Wants(GradientOf(input)) ? ctx.OutputMatrix<float>(GradientOf(input)) : MatrixView<float>();
}

// All but the state's, from the gradients `dz` of the sums that the activation was applied to.
void WriteGradients(KernelContext& ctx, MatrixView<const float> dz, MatrixView<const float> previous_states) {
  for (const auto& [input, weights] : {std::pair("input", "input_weights"), {"aux_input", "aux_input_weights"}}) {
    if (const auto dx = Wanted(ctx, input); !dx.empty()) ParallelMatMul(dz, ctx.InputMatrix<float>(weights), dx);
    if (const auto dw = Wanted(ctx, weights); !dw.empty()) {
      ParallelMatMul(Transposed(dz), ctx.InputMatrix<float>(input), dw);
    }
  }
  if (const auto dw = Wanted(ctx, "recurrent_weights"); !dw.empty()) {
    ParallelMatMul(Transposed(dz), previous_states, dw);
  }
  if (ctx.Wants("bias@GRAD")) kernels::SumRows(dz, ctx.OutputFlat<float>("bias@GRAD"));
}

void RunStepGrad(KernelContext& ctx) {
  Tensor dz = ctx.Scratch(DType::kFloat32, ctx.Input("output").shape());
  CopyElements(ctx.InputFlat<float>("output@GRAD"), dz.Flat<float>());
  kernels::ApplySlope(ActivationOf(ctx), ctx.InputFlat<float>("output"), dz.Flat<float>());
  WriteGradients(ctx, dz.Matrix<float>(), ctx.InputMatrix<float>("hidden_state"));
  if (const auto dh = Wanted(ctx, "hidden_state"); !dh.empty()) {
    ParallelMatMul(dz.Matrix<float>(), ctx.InputMatrix<float>("recurrent_weights"), dh);
  }
}

void RunSequenceGrad(KernelContext& ctx) {
  Tensor dz = ctx.Scratch(DType::kFloat32, ctx.Input("output").shape());
  Tensor previous_states = ctx.Scratch(DType::kFloat32, dz.shape());
  const kernels::Sequences sequences = SequencesOf(ctx, kPlainNames, ctx.Attr<bool>("reverse"));
  kernels::UnrollBackwards(ctx.InputMatrix<float>("recurrent_weights"), ActivationOf(ctx), sequences,
                           ctx.InputMatrix<float>("output"), ctx.InputMatrix<float>("output@GRAD"),
                           {dz.Matrix<float>(), previous_states.Matrix<float>(), Wanted(ctx, "hidden_state")});
  WriteGradients(ctx, dz.Matrix<float>(), previous_states.Matrix<float>());
}

template <RnnForm kForm>
OpDef GradOp(const OpDef& forward) {
  OpDef def = {.name = forward.name + "Grad",
               .doc = "The gradients of the float `" + forward.name + "`.",
               .inputs = RnnInputs(kForm),
               .attrs = forward.attrs,
               .shape = RnnGradientShapes<kForm>,
               .kernels = {{DType::kFloat32, kForm == RnnForm::kStep ? RunStepGrad : RunSequenceGrad}}};
  for (const InputDef& input : def.inputs) {
    def.outputs.push_back({.name = GradientOf(input.name),
                           .doc = "In the shape of `" + input.name + "`.",
                           .type = DType::kFloat32,
                           .optional = true,
                           .paired_with = input.arity == Arity::kOptional ? input.name : "",
                           .lod_from = input.name.ends_with("input") ? input.name : ""});
  }
  def.inputs.push_back({"output", "What the forward operator gave.", DType::kFloat32});
  def.inputs.push_back({"output@GRAD", "In the shape of `output`.", DType::kFloat32});
  return def;
}

}  // namespace

void AddRnnGradient(GradientBuilder& g, std::string_view gradient_op, const RnnNames& names, std::string_view output,
                    const Attrs& attrs) {
  if (IsHybrid(g, names)) throw Unimplemented("the hybrid form has no gradient; train with float32 weights");
  const std::array<std::string_view, kFloatInputs.size()> own = {
      names.input, names.weights[0], names.aux_input, names.weights[1], names.weights[2], names.bias, names.state};
  std::vector<Argument<Value>> inputs = {{"output", g.Output(output)}, {"output@GRAD", g.OutputGradient(output)}};
  for (size_t i = 0; i < own.size(); ++i) {
    if (IsGiven(g, own[i])) inputs.emplace_back(kFloatInputs[i], g.Input(own[i]));
  }
  const Node gradients = g.graph().Apply(gradient_op, inputs, attrs);
  for (size_t i = 0; i < own.size(); ++i) {
    if (IsGiven(g, own[i])) g.Accumulate(own[i], gradients[GradientOf(kFloatInputs[i])]);
  }
}

OpDef RnnStepGradOp() { return GradOp<RnnForm::kStep>(RnnStepOp()); }

OpDef RnnSequenceGradOp() { return GradOp<RnnForm::kSequence>(RnnSequenceOp()); }

}  // namespace walnut::ops
