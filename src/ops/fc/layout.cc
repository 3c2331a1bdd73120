#include "ops/fc/layout.h"

namespace walnut::ops {
namespace {

// Returns O, as far as W tells it. `row` is the shape of one row of Input.
int64_t CheckWeights(const ShapeContext& ctx, const Shape& row) {
  const Shape& x = ctx.Input("Input");
  const Shape& w = ctx.Input("W");
  if (!w.MayHaveRank(2) && !w.MayHaveRank(4)) throw ctx.Error("expected W to be [I,O] or [O,C,H,W], got ", w);
  const bool is_filter = w.rank() == 4;
  if (is_filter && row.rank() == 3 && !MayEqual(row, w.Slice(1))) {
    throw ctx.Error("expected Input and W to end in the same three sizes, got ", x, " and ", w);
  }
  const int64_t given = row.ElementCount();
  const int64_t taken = is_filter ? w.Slice(1).ElementCount() : w[0];
  if (!MayEqual(given, taken)) {
    throw ctx.Error("expected W to take the ", given, " elements in a row of Input ", x, ", got ", w, ", which takes ",
                    taken, x.rank() == 3 ? "; in_num_col_dims sets where a row starts" : "");
  }
  return w[is_filter ? 0 : 1];
}

}  // namespace

int64_t RowAxes(const OpContext& ctx, const Shape& input) {
  if (const int64_t given = ctx.Attr<int64_t>("in_num_col_dims"); given > 0) return given;
  if (!input.has_rank()) return kUnknown;
  return input.rank() == 3 ? 2 : 1;
}

Shape FcOutShape(const ShapeContext& ctx) {
  const Shape& x = ctx.Input("Input");
  if (x.has_rank() && (x.rank() < 2 || x.rank() > 4)) {
    throw ctx.Error("expected Input to be [N,I], [N,T,I] or [N,C,H,W], got ", x);
  }
  const int64_t row_axes = RowAxes(ctx, x);
  if (row_axes >= (x.has_rank() ? x.rank() : 4)) {
    throw ctx.Error("expected in_num_col_dims to be below the rank of Input ", x, ", got ", row_axes);
  }
  Shape row = {CheckWeights(ctx, x.has_rank() ? x.Slice(row_axes) : x)};
  if (ctx.Has("Bias")) {
    const Shape& bias = ctx.Input("Bias");
    if (!MayEqual(bias, row) && !MayEqual(bias, {1, row[0]})) {
      throw ctx.Error("expected Bias to be ", row, " or ", Shape{1, row[0]}, ", got ", bias);
    }
    if (bias.has_rank()) row = Merge(row, bias.Slice(bias.rank() - 1));
  }
  if (row_axes == kUnknown) return Shape::Unknown();
  return Concat(x.has_rank() ? x.Slice(0, row_axes) : Shape(std::vector(row_axes, kUnknown)), row);
}

std::vector<InputDef> FcInputs() {
  return {{"Input", "[N, I], [N, T, I], or [N, C, H, W], which is read as [N, C·H·W]."},
          {"W", "[I, O], or [O, C, H, W], which stands for the transpose of [O, C·H·W]."},
          {.name = "Bias", .doc = "[O] or [1, O].", .arity = Arity::kOptional}};
}

AttrDef InNumColDims() {
  return {
      "in_num_col_dims",
      "How many leading axes of `Input` count rows. The others make up a row. 0 stands for 2 at rank 3, and else 1.",
      AttrType::kInt, int64_t{0}, 0};
}

AttrDef ActivationType() {
  AttrDef attr = ActivationAttr();
  attr.name = "activation_type";
  attr.default_value.emplace(std::string("none"));
  return attr;
}

}  // namespace walnut::ops
