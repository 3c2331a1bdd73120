#include "ops/rnn/rnn_ops.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "core/copy.h"
#include "core/errors.h"
#include "core/parallel.h"
#include "kernels/parallel_matmul.h"
#include "kernels/rnn.h"
#include "ops/common/definitions.h"
#include "ops/rnn/checks.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

using kernels::ParallelMatMul;
using kernels::Transposed;

// The two operators share their inputs, their checks and most of their gradient.
enum class Form { kStep, kSequence };

constexpr std::array<const char*, 3> kWeights = {"input_weights", "aux_input_weights", "recurrent_weights"};

bool IsHybrid(const OpContext& ctx) { return ctx.InputType("input_weights") == DType::kInt8; }
std::string ScaleOf(const std::string& weights) { return weights + "_scale"; }
std::string GradientOf(const std::string& input) { return input + "@GRAD"; }

void CheckAuxPair(const ShapeContext& ctx) {
  const bool has_input = ctx.Has("aux_input");
  if (has_input == ctx.Has("aux_input_weights")) return;
  const char* given = has_input ? "aux_input" : "aux_input_weights";
  if (ctx.Expect(given, {kUnknown, kUnknown})[1] > 0) {
    throw ctx.Error("expected both aux_input and aux_input_weights or neither, got only ", given, " ",
                    ctx.Input(given));
  }
}

template <Form kForm>
Shape OutputShape(const ShapeContext& ctx) {
  int64_t units = ctx.Expect("bias", {kUnknown})[0];
  units = ctx.Expect("recurrent_weights", {units, units})[0];
  units = ctx.Expect("recurrent_weights", {units, units})[1];
  const Shape input = ctx.Expect("input", {kUnknown, kUnknown});
  units = ctx.Expect("input_weights", {units, input[1]})[0];
  CheckAuxPair(ctx);
  const Shape aux = ctx.Has("aux_input") ? ctx.Expect("aux_input", {input[0], kUnknown}) : Shape{input[0], kUnknown};
  if (ctx.Has("aux_input_weights")) units = ctx.Expect("aux_input_weights", {units, aux[1]})[0];
  if (kForm == Form::kStep) return ctx.Expect("hidden_state", {aux[0], units});

  const int64_t count = SequenceCount(ctx, "input");
  return {aux[0], ctx.Has("hidden_state") ? ctx.Expect("hidden_state", {count, units})[1] : units};
}

Shape StepShape(const ShapeContext& ctx) {
  Shape shape = OutputShape<Form::kStep>(ctx);
  for (const char* weights : kWeights) {
    const std::string scale = ScaleOf(weights);
    const bool is_int8 = IsHybrid(ctx) && ctx.Has(weights);
    if (ctx.Has(scale) != is_int8) throw ctx.Error("expected ", scale, " exactly when ", weights, " is given as int8");
    if (!is_int8) continue;
    ctx.Expect(scale, {});
    CheckInt8Columns(weights, ctx.Input(weights)[1]);
  }
  return shape;
}

// Empty if it is not given.
template <typename T>
MatrixView<const T> OptionalMatrix(const KernelContext& ctx, std::string_view input) {
  return ctx.Has(input) ? ctx.InputMatrix<T>(input) : MatrixView<const T>();
}

// `layer(begin, end)` gives the RnnLayer for those rows of the batch.
template <typename LayerFor>
void StepInBlocks(KernelContext& ctx, const LayerFor& layer) {
  const MatrixView out = ctx.OutputMatrix<float>("output");
  if (out.empty()) return;
  const MatrixView x = ctx.InputMatrix<float>("input");
  const MatrixView aux_x = OptionalMatrix<float>(ctx, "aux_input");
  const MatrixView state = ctx.InputMatrix<float>("hidden_state");
  constexpr int64_t kGrain = 48;
  ParallelFor(out.rows(), kGrain, [&](int64_t begin, int64_t end) {
    layer(begin, end)
        .Step(x.Rows(begin, end), aux_x.empty() ? aux_x : aux_x.Rows(begin, end), state.Rows(begin, end),
              out.Rows(begin, end));
  });
}

RnnWeights FloatWeights(const KernelContext& ctx) {
  return {ctx.InputMatrix<float>("input_weights"), OptionalMatrix<float>(ctx, "aux_input_weights"),
          ctx.InputMatrix<float>("recurrent_weights"), ctx.InputFlat<float>("bias")};
}

void RunFloatStep(KernelContext& ctx) {
  const auto [input, aux, recurrent, bias] = FloatWeights(ctx);
  const kernels::RnnLayer<MatrixView<const float>> layer = {input, aux, recurrent, bias, ActivationOf(ctx)};
  StepInBlocks(ctx, [&](int64_t, int64_t) { return layer; });
}

void RunHybridStep(KernelContext& ctx) {
  if (ctx.Output("output").size() == 0) return;
  std::array<QuantizedWeights, kWeights.size()> weights;
  int64_t widest = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (!ctx.Has(kWeights[i])) continue;
    weights[i] = {ctx.InputMatrix<int8_t>(kWeights[i]), ctx.InputScalar<float>(ScaleOf(kWeights[i]))};
    widest = std::max(widest, weights[i].values.cols());
  }
  const int64_t batch = ctx.Input("input").shape()[0];
  Tensor values = ctx.Scratch(DType::kInt8, {batch, widest});
  Tensor scales = ctx.Scratch(DType::kFloat32, {batch});
  StepInBlocks(ctx, [&](int64_t begin, int64_t end) {
    const auto term = [&](QuantizedWeights matrix) {
      return kernels::Int8Term{matrix,
                               {values.Matrix<int8_t>().Rows(begin, end).Cols(0, matrix.values.cols()),
                                scales.Flat<float>().subspan(begin, end - begin)}};
    };
    return kernels::RnnLayer<kernels::Int8Term>{term(weights[0]), term(weights[1]), term(weights[2]),
                                                ctx.InputFlat<float>("bias"), ActivationOf(ctx)};
  });
}

kernels::Sequences SequencesOf(const KernelContext& ctx) {
  return {ctx.Input("input").lod().back(), OptionalMatrix<float>(ctx, "hidden_state")};
}

void RunSequence(KernelContext& ctx) {
  kernels::RunSequences(kernels::Pack(FloatWeights(ctx), ActivationOf(ctx)), SequencesOf(ctx),
                        ctx.InputMatrix<float>("input"), OptionalMatrix<float>(ctx, "aux_input"),
                        ctx.OutputMatrix<float>("output"));
}

std::vector<InputDef> FloatInputs(Form form) {
  const bool is_step = form == Form::kStep;
  return {
      {"input", is_step ? "[B, I]." : "[T, I], with a LoD whose last level groups the rows into S sequences.",
       DType::kFloat32},
      {"input_weights", "[U, I]."},
      {"aux_input", is_step ? "[B, A]." : "[T, A].", DType::kFloat32, Arity::kOptional},
      {"aux_input_weights", "[U, A], exactly when there is an `aux_input`.", {}, Arity::kOptional},
      {"recurrent_weights", "[U, U]."},
      {"bias", "[U].", DType::kFloat32},
      {"hidden_state", is_step ? "[B, U]. It is left alone." : "[S, U], the states to start from. Zeros by default.",
       DType::kFloat32, is_step ? Arity::kOne : Arity::kOptional}};
}

// Those that have a gradient, in the order of the gradient operators' outputs.
constexpr std::array<const char*, 7> kFloatInputs = {
    "input", "input_weights", "aux_input", "aux_input_weights", "recurrent_weights", "bias", "hidden_state"};

template <Form kForm>
OutputShapes GradientShapes(const ShapeContext& ctx) {
  ctx.Expect("output@GRAD", ctx.Expect("output", OutputShape<kForm>(ctx)));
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
  if (const auto dw = Wanted(ctx, "recurrent_weights"); !dw.empty())
    ParallelMatMul(Transposed(dz), previous_states, dw);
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
  kernels::UnrollBackwards(ctx.InputMatrix<float>("recurrent_weights"), ActivationOf(ctx), SequencesOf(ctx),
                           ctx.InputMatrix<float>("output"), ctx.InputMatrix<float>("output@GRAD"),
                           {dz.Matrix<float>(), previous_states.Matrix<float>(), Wanted(ctx, "hidden_state")});
  WriteGradients(ctx, dz.Matrix<float>(), previous_states.Matrix<float>());
}

void RnnGradient(GradientBuilder& g) {
  if (IsHybrid(g)) throw Unimplemented("the hybrid form has no gradient; train with float32 weights");
  std::vector<Argument<Value>> inputs = g.Inputs();
  inputs.emplace_back("output", g.Output("output"));
  inputs.emplace_back("output@GRAD", g.OutputGradient("output"));
  const Node gradients = g.graph().Apply(g.def().name + "Grad", inputs, g.attrs());
  for (const char* input : kFloatInputs) {
    if (g.Wants(input)) g.Accumulate(input, gradients[GradientOf(input)]);
  }
}

OpDef StepOp() {
  std::vector<InputDef> inputs = FloatInputs(Form::kStep);
  for (const char* weights : kWeights) {
    inputs.push_back(
        {ScaleOf(weights), "A scalar, exactly when those weights are int8.", DType::kFloat32, Arity::kOptional});
  }
  return {.name = "RnnBatchStep",
          .doc =
              "One time step of a plain RNN for a whole batch. Each row gives `activation(bias + input_weights · input "
              "+ aux_input_weights · aux_input + recurrent_weights · hidden_state)`. int8 weights select the hybrid "
              "form, which quantises each row of the inputs and the state, and has no gradient.",
          .inputs = inputs,
          .outputs = {{"output", "[B, U], which is also the next state.", DType::kFloat32}},
          .attrs = {ActivationAttr()},
          .shape = StepShape,
          .kernels = {{DType::kFloat32, RunFloatStep}, {DType::kInt8, RunHybridStep}},
          .gradient = RnnGradient};
}

OpDef SequenceOp() {
  return {.name = "RnnSequence",
          .doc =
              "Runs the float `RnnBatchStep` along sequences of any lengths, without padding. A sequence's results "
              "never depend on the others.",
          .inputs = FloatInputs(Form::kSequence),
          .outputs = {{.name = "output",
                       .doc = "[T, U], the state after each row.",
                       .type = DType::kFloat32,
                       .lod_from = "input"}},
          .attrs = {ActivationAttr()},
          .shape = OutputShape<Form::kSequence>,
          .kernels = {{DType::kFloat32, RunSequence}},
          .gradient = RnnGradient};
}

template <Form kForm>
OpDef GradOp(const std::string& forward) {
  OpDef def = {.name = forward + "Grad",
               .doc = "The gradients of the float `" + forward + "`.",
               .inputs = FloatInputs(kForm),
               .attrs = {ActivationAttr()},
               .shape = GradientShapes<kForm>,
               .kernels = {{DType::kFloat32, kForm == Form::kStep ? RunStepGrad : RunSequenceGrad}}};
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

std::vector<OpDef> RnnOps() {
  return {StepOp(), GradOp<Form::kStep>("RnnBatchStep"), SequenceOp(), GradOp<Form::kSequence>("RnnSequence")};
}

}  // namespace walnut::ops
