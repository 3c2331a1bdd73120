#include "ops/rnn/layer.h"

#include <algorithm>
#include <string>

#include "ops/common/definitions.h"
#include "ops/rnn/checks.h"

namespace walnut::ops {
namespace {

void CheckAuxPair(const ShapeContext& ctx, const RnnNames& names) {
  const bool has_input = IsGiven(ctx, names.aux_input);
  if (has_input == ctx.Has(names.weights[1])) return;
  const std::string_view given = has_input ? names.aux_input : names.weights[1];
  if (ctx.Expect(given, {kUnknown, kUnknown})[1] > 0) {
    throw ctx.Error("expected both aux_input and ", names.weights[1], " or neither, got only ", given, " ",
                    ctx.Input(given));
  }
}

}  // namespace

std::vector<InputDef> RnnInputs(RnnForm form) {
  const bool is_step = form == RnnForm::kStep;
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

void AddScaleInputs(const RnnNames& names, std::vector<InputDef>& inputs) {
  for (const std::string_view scale : names.scales) {
    inputs.push_back(
        {std::string(scale), "A scalar, exactly when those weights are int8.", DType::kFloat32, Arity::kOptional});
  }
}

Shape RnnOutputShape(const ShapeContext& ctx, RnnForm form, const RnnNames& names) {
  const auto [input_weights, aux_weights, recurrent_weights] = names.weights;
  int64_t units = ctx.Expect(names.bias, {kUnknown})[0];
  units = ctx.Expect(recurrent_weights, {units, units})[0];
  units = ctx.Expect(recurrent_weights, {units, units})[1];
  const Shape input = ctx.Expect(names.input, {kUnknown, kUnknown});
  units = ctx.Expect(input_weights, {units, input[1]})[0];
  CheckAuxPair(ctx, names);
  Shape aux = {input[0], kUnknown};
  if (IsGiven(ctx, names.aux_input)) aux = ctx.Expect(names.aux_input, aux);
  if (ctx.Has(aux_weights)) units = ctx.Expect(aux_weights, {units, aux[1]})[0];
  if (form == RnnForm::kStep) return ctx.Expect(names.state, {aux[0], units});

  const int64_t count = SequenceCount(ctx, names.input);
  return {aux[0], ctx.Has(names.state) ? ctx.Expect(names.state, {count, units})[1] : units};
}

void CheckScales(const ShapeContext& ctx, const RnnNames& names) {
  const bool is_hybrid = IsHybrid(ctx, names);
  for (size_t i = 0; i < names.weights.size(); ++i) {
    const std::string_view weights = names.weights[i], scale = names.scales[i];
    const bool is_int8 = is_hybrid && ctx.Has(weights);
    if (ctx.Has(scale) != is_int8) throw ctx.Error("expected ", scale, " exactly when ", weights, " is given as int8");
    if (!is_int8) continue;
    ctx.Expect(scale, {});
    CheckInt8Columns(weights, ctx.Input(weights)[1]);
  }
}

RnnWeights FloatWeights(const KernelContext& ctx, const RnnNames& names) {
  return {ctx.InputMatrix<float>(names.weights[0]), OptionalMatrix(ctx, names.weights[1]),
          ctx.InputMatrix<float>(names.weights[2]), ctx.InputFlat<float>(names.bias)};
}

HybridRnnWeights HybridWeights(const KernelContext& ctx, const RnnNames& names) {
  const auto matrix = [&](size_t i) {
    if (!ctx.Has(names.weights[i])) return QuantizedWeights();
    return QuantizedWeights{ctx.InputMatrix<int8_t>(names.weights[i]), ctx.InputScalar<float>(names.scales[i])};
  };
  return {matrix(0), matrix(1), matrix(2), ctx.InputFlat<float>(names.bias)};
}

bool HasConstantWeights(const KernelContext& ctx, const RnnNames& names) {
  const auto is_fixed = [&](std::string_view input) { return !ctx.Has(input) || ctx.IsConstant(input); };
  return is_fixed(names.bias) && std::ranges::all_of(names.weights, is_fixed) &&
         std::ranges::all_of(names.scales, is_fixed);
}

PackedRnn PackRnn(const KernelContext& ctx, const RnnNames& names) {
  if (IsHybrid(ctx, names)) return kernels::Pack(HybridWeights(ctx, names), ActivationOf(ctx));
  return kernels::Pack(FloatWeights(ctx, names), ActivationOf(ctx));
}

kernels::Sequences SequencesOf(const KernelContext& ctx, const RnnNames& names, bool is_reversed) {
  return {ctx.Input(names.input).lod().back(), OptionalMatrix(ctx, names.state), is_reversed};
}

void RunRnnSequences(const KernelContext& ctx, const RnnNames& names, const PackedRnn& packed, bool is_reversed,
                     MatrixView<float> out) {
  const auto run = [&](const auto& layer) {
    kernels::RunSequences(layer, SequencesOf(ctx, names, is_reversed), ctx.InputMatrix<float>(names.input),
                          OptionalMatrix(ctx, names.aux_input), out);
  };
  std::visit(run, packed);
}

}  // namespace walnut::ops
