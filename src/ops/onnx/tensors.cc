// The mappings of arithmetic, and of the operators that move elements about.

#include <numeric>

#include "ops/onnx/translation.h"

namespace walnut::ops::onnx {
namespace {

using formats::onnx::List;

void MapBinary(MappingContext& ctx, const char* type) {
  Translated& z = ctx.Set("z", ctx.onnx().Add(type, {ctx.Input("x"), ctx.Input("y")}));
  for (const char* input : {"x", "y"}) {
    const Shape& shape = ctx.InputShape(input);
    const bool has_all_rows = shape.rank() > 0 && shape.rank() == z.shape.rank() && (shape[0] != 1 || z.shape[0] == 1);
    if (has_all_rows && !z.grouping) z.grouping = ctx.GroupingOf(input);
  }
}

void MapScale(MappingContext& ctx) { ctx.Set("y", ctx.onnx().Add("Mul", {ctx.Input("x"), ctx.Input("factor")})); }

void MapSum(MappingContext& ctx) {
  Builder& onnx = ctx.onnx();
  const Id sum = onnx.Add("ReduceSum", {onnx.Cast(ctx.Input("x"), DType::kFloat64)}, {{"keepdims", int64_t{0}}});
  ctx.Set("sum", onnx.Cast(sum, ctx.InputType("x")));
}

void MapFillLike(MappingContext& ctx) {
  ctx.Set("filled", ctx.onnx().Add("Expand", {ctx.Input("value"), ctx.onnx().Add("Shape", {ctx.Input("like")})}));
}

void MapGather(MappingContext& ctx) {
  ctx.Set("values", ctx.onnx().Add("Gather", {ctx.Input("table"), ctx.Input("rows")}));
}

void MapConcat(MappingContext& ctx) {
  std::vector<Id> parts(ctx.Count("values"));
  for (int64_t part = 0; part < std::ssize(parts); ++part) parts[part] = ctx.Input("values", part);
  const auto axis = ctx.Attr<int64_t>("axis");
  Translated& output = ctx.Set("output", ctx.onnx().Add("Concat", parts, {{"axis", axis}}));
  if (axis == 0 || axis == -output.shape.rank()) return;
  for (int64_t part = 0; part < std::ssize(parts) && !output.grouping; ++part) {
    output.grouping = ctx.GroupingOf("values", part);
  }
}

Id Reshaped(MappingContext& ctx, const Id& shape) {
  return ctx.onnx().Add("Reshape", {ctx.Input("x"), shape}, {{"allowzero", int64_t{1}}});
}

void MapReshape(MappingContext& ctx) {
  const auto shape = ctx.Attr<Shape>("shape");
  const Shape& x = ctx.InputShape("x");
  Translated& y = ctx.Set("y", Reshaped(ctx, ctx.onnx().Ints({shape.sizes().begin(), shape.sizes().end()})));
  if (x.rank() > 0 && shape.rank() > 0 && MayEqual(x.Slice(1).ElementCount(), shape.Slice(1).ElementCount())) {
    y.grouping = ctx.GroupingOf("x");
  }
}

void MapReshapeLike(MappingContext& ctx) { ctx.Set("y", Reshaped(ctx, ctx.onnx().Add("Shape", {ctx.Input("like")}))); }

void MapTranspose(MappingContext& ctx) {
  const auto given = ctx.Attr<Shape>("perm");
  std::vector<int64_t> axes(given.sizes().begin(), given.sizes().end());
  if (axes.empty()) {
    axes.resize(ctx.InputShape("x").rank());
    std::iota(axes.rbegin(), axes.rend(), 0);
  }
  const Id y = axes.empty() ? ctx.Input("x") : ctx.onnx().Add("Transpose", {ctx.Input("x")}, {{"perm", List(axes)}});
  Translated& result = ctx.Set("y", y);
  if (!axes.empty() && axes[0] == 0) result.grouping = ctx.GroupingOf("x");
}

// Returns a matrix or a batch of them, transposed if the input's attribute asks for it.
Id MatMulOperand(MappingContext& ctx, const std::string& input) {
  if (!ctx.Attr<bool>("transpose_" + input)) return ctx.Input(input);
  std::vector<int64_t> axes(ctx.InputShape(input).rank());
  if (axes.size() < 2) throw InvalidArgument("expected {} to have at least two axes", input);
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes.back(), axes[axes.size() - 2]);
  return ctx.onnx().Add("Transpose", {ctx.Input(input)}, {{"perm", List(axes)}});
}

void MapMatMul(MappingContext& ctx) {
  const Id id = ctx.onnx().Add("MatMul", {MatMulOperand(ctx, "a"), MatMulOperand(ctx, "b")});
  Translated& product = ctx.Set("product", id);
  if (!ctx.Attr<bool>("transpose_a") || product.shape.rank() > 2) product.grouping = ctx.GroupingOf("a");
}

// Returns a row of `input` for each index in one column of the mask. The flags of MaskedMatmul are tensors, so the
// model decides on the transposition as it runs.
Id MaskedRows(MappingContext& ctx, const std::string& input, int64_t column) {
  Builder& onnx = ctx.onnx();
  const Id indices = onnx.Add("Gather", {ctx.Input("mask_indices"), onnx.Int(column)}, {{"axis", int64_t{1}}});
  Builder of_rows = onnx.Subgraph();
  of_rows.Output("", of_rows.Add("Gather", {ctx.Input(input), indices}), DType::kFloat32);
  Builder of_columns = onnx.Subgraph();
  const Id columns = of_columns.Add("Gather", {ctx.Input(input), indices}, {{"axis", int64_t{1}}});
  of_columns.Output("", of_columns.Add("Transpose", {columns}), DType::kFloat32);
  return onnx.Add(
      "If", {ctx.Input("transpose_" + input)},
      {{"then_branch", column == 0 ? &of_columns : &of_rows}, {"else_branch", column == 0 ? &of_rows : &of_columns}});
}

void MapMaskedMatmul(MappingContext& ctx) {
  Builder& onnx = ctx.onnx();
  const Id terms = onnx.Add("Mul", {MaskedRows(ctx, "a", 0), MaskedRows(ctx, "b", 1)});
  ctx.Set("prod_values", onnx.Add("ReduceSum", {terms, onnx.Ints({1})}, {{"keepdims", int64_t{0}}})).shape = {kUnknown};
}

void MapTopK(MappingContext& ctx) {
  const std::vector<Id> top =
      ctx.onnx().AddWithOutputs(2, "TopK", {ctx.Input("x"), ctx.onnx().Ints({ctx.Attr<int64_t>("k")})});
  for (const auto& [output, id] : {std::pair("values", top[0]), std::pair("indices", top[1])}) {
    Translated& result = ctx.Set(output, id);
    if (result.shape.rank() > 1) result.grouping = ctx.GroupingOf("x");
  }
}

}  // namespace

Mappings TensorMappings() {
  return {{"Add", [](MappingContext& ctx) { MapBinary(ctx, "Add"); }},
          {"Subtract", [](MappingContext& ctx) { MapBinary(ctx, "Sub"); }},
          {"Multiply", [](MappingContext& ctx) { MapBinary(ctx, "Mul"); }},
          {"Scale", MapScale},
          {"Sum", MapSum},
          {"FillLike", MapFillLike},
          {"Gather", MapGather},
          {"Concat", MapConcat},
          {"Reshape", MapReshape},
          {"ReshapeLike", MapReshapeLike},
          {"Transpose", MapTranspose},
          {"MatMul", MapMatMul},
          {"MaskedMatmul", MapMaskedMatmul},
          {"TopK", MapTopK}};
}

}  // namespace walnut::ops::onnx
