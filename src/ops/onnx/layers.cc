// The mappings of dense layers, activations and normalisation.

#include "ops/onnx/layers.h"

namespace walnut::ops::onnx {
namespace {

// ONNX's Round takes halves to the even neighbour, and the int8 kernels take them away from zero.
Id RoundHalfAway(Builder& onnx, const Id& x) {
  const Id size = onnx.Add("Abs", {x});
  const Id whole = onnx.Add("Floor", {size});
  const Id goes_up = onnx.Add("GreaterOrEqual", {onnx.Add("Sub", {size, whole}), onnx.Float(0.5F)});
  return onnx.Add("Mul", {onnx.Add("Sign", {x}), onnx.Add("Add", {whole, onnx.Cast(goes_up, DType::kFloat32)})});
}

template <Activation kActivation>
void MapActivation(MappingContext& ctx) {
  ctx.Set("y", Activate(ctx.onnx(), kActivation, ctx.Input("x"), ctx.InputType("x")));
}

void MapSoftmax(MappingContext& ctx) { ctx.Set("y", ctx.onnx().Add("Softmax", {ctx.Input("x")})); }

void MapLayerNorm(MappingContext& ctx) {
  ctx.Set("y", ctx.onnx().Add("LayerNormalization", {ctx.Input("x"), ctx.Input("gain"), ctx.Input("bias")},
                              {{"epsilon", static_cast<float>(ctx.Attr<double>("epsilon"))}}));
}

// Returns Input with the axes that make up a row joined into one.
Id FcRows(MappingContext& ctx, const DenseWeights& weights) {
  Builder& onnx = ctx.onnx();
  const int64_t rank = ctx.InputShape("Input").rank();
  const auto given = ctx.Attr<int64_t>("in_num_col_dims");
  const int64_t usual = rank == 3 ? 2 : 1;
  const int64_t row_axes = given > 0 ? given : usual;
  if (row_axes == rank - 1) return ctx.Input("Input");
  const Id rows = onnx.Add("Shape", {ctx.Input("Input")}, {{"end", row_axes}});
  const Id width = onnx.Add("Shape", {weights.matrix}, {{"end", int64_t{1}}});
  return onnx.Add("Reshape", {ctx.Input("Input"), onnx.Add("Concat", {rows, width}, {{"axis", int64_t{0}}})},
                  {{"allowzero", int64_t{1}}});
}

void MapFc(MappingContext& ctx) {
  Builder& onnx = ctx.onnx();
  if (ctx.InputType("W") != DType::kInt8)
    ctx.Attr<bool>("use_mkldnn");  // Marks it as used, since it changes no result.
  const DenseWeights weights = WeightsIn(ctx, "W", "W_scale", ctx.InputShape("W").rank() == 4);
  Id sum = weights.Apply(onnx, FcRows(ctx, weights));
  if (ctx.Has("Bias")) sum = onnx.Add("Add", {sum, ctx.Input("Bias")});
  ctx.Set("Out",
          Activate(onnx, ParseActivation(ctx.Attr<std::string>("activation_type")), sum, ctx.InputType("Input")));
}

}  // namespace

Id Activate(Builder& onnx, Activation activation, const Id& x, DType dtype) {
  const auto number = [&](float value) { return onnx.Cast(onnx.Float(value), dtype); };
  const auto is_negative = [&](const Id& value) { return onnx.Add("Less", {value, number(0)}); };
  switch (activation) {
    case Activation::kNone:
      break;
    case Activation::kRelu:
      return onnx.Add("Relu", {x});
    case Activation::kReluN1To1:
      return onnx.Add("Clip", {x, number(-1), number(1)});
    case Activation::kRelu6:
      return onnx.Add("Clip", {x, number(0), number(6)});
    case Activation::kTanh:
      return onnx.Add("Tanh", {x});
    case Activation::kSigmoid:
      return onnx.Add("Sigmoid", {x});
    case Activation::kSignBit:  // Only its reciprocal shows the sign of a zero.
      return onnx.Cast(onnx.Add("Or", {is_negative(x), is_negative(onnx.Add("Reciprocal", {x}))}), dtype);
  }
  return x;
}

// The whole numbers are multiplied in float32, because MatMulInteger saturates on some processors.
Id DenseWeights::Apply(Builder& onnx, const Id& x) const {
  if (!scale) return onnx.Add("MatMul", {x, matrix});
  const Id most = onnx.Float(127);
  const Id range = onnx.Add("ReduceMax", {onnx.Add("Abs", {x})}, {{"axes", formats::onnx::List({-1})}});
  const Id quotient = onnx.Add("Div", {most, range});
  const Id factor = onnx.Add("Where", {onnx.Add("IsInf", {quotient}), onnx.Float(0), quotient});
  const Id sums = onnx.Add("MatMul", {RoundHalfAway(onnx, onnx.Add("Mul", {x, factor})), matrix});
  return onnx.Add("Mul", {sums, onnx.Add("Mul", {onnx.Add("Div", {range, most}), *scale})});
}

DenseWeights WeightsIn(MappingContext& ctx, const std::string& input, const std::string& scale_input,
                       bool is_transposed) {
  Builder& onnx = ctx.onnx();
  DenseWeights weights = {ctx.Input(input)};
  if (ctx.InputType(input) == DType::kInt8) {
    weights = {onnx.Cast(weights.matrix, DType::kFloat32), ctx.Input(scale_input)};
  }
  if (is_transposed) weights.matrix = onnx.Add("Transpose", {onnx.Add("Flatten", {weights.matrix})});
  return weights;
}

Mappings LayerMappings() {
  return {{"fc", MapFc},
          {"fc_int8", MapFc},
          {"Relu", MapActivation<Activation::kRelu>},
          {"Relu6", MapActivation<Activation::kRelu6>},
          {"Tanh", MapActivation<Activation::kTanh>},
          {"Sigmoid", MapActivation<Activation::kSigmoid>},
          {"Softmax", MapSoftmax},
          {"LayerNorm", MapLayerNorm}};
}

}  // namespace walnut::ops::onnx
