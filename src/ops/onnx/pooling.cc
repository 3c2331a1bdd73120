// The mapping of pooling. It works on the rows as they lie, so that no sequence is padded.

#include <numeric>

#include "ops/onnx/translation.h"

namespace walnut::ops::onnx {
namespace {

using formats::onnx::kToTheEnd;
using formats::onnx::Rows;
using formats::onnx::SequenceOfEachRow;
using formats::onnx::WithSpareRow;

// Gives a vector the axes that let it broadcast along the rows of a tensor of this rank.
Id AlongRows(Builder& onnx, const Id& vector, int64_t rank) {
  std::vector<int64_t> axes(rank - 1);
  std::iota(axes.begin(), axes.end(), 1);
  return formats::onnx::Unsqueeze(onnx, vector, axes);
}

// `x` has a spare row.
Id SumOfSequences(Builder& onnx, const Id& x, int64_t rank, const Id& offsets) {
  const Id row = onnx.Add("Shape", {x}, {{"start", int64_t{1}}});
  const Id zeros =
      onnx.Add("ConstantOfShape", {onnx.Add("Concat", {onnx.Add("Shape", {offsets}), row}, {{"axis", int64_t{0}}})});
  const Id owners =
      onnx.Add("Expand", {AlongRows(onnx, SequenceOfEachRow(onnx, offsets), rank), onnx.Add("Shape", {x})});
  return Rows(onnx, onnx.Add("ScatterElements", {zeros, owners, x}, {{"reduction", "add"}}), 0, -1);
}

void MapSequencePool(MappingContext& ctx) {
  Builder& onnx = ctx.onnx();
  const int64_t rank = ctx.InputShape("x").rank();
  if (rank == 0) throw InvalidArgument("expected x to have rows, got a scalar");
  const Id x = WithSpareRow(onnx, ctx.Input("x"), rank);
  const Id offsets = ctx.Offsets("x");
  const Id ends = Rows(onnx, offsets, 1, kToTheEnd);
  const Id lengths = onnx.Add("Sub", {ends, Rows(onnx, offsets, 0, -1)});
  const auto pooling = ctx.Attr<std::string>("pooling");
  Id y;
  if (pooling == "last") {  // An empty sequence gets the index -1, which is that of the spare row.
    const Id rows = onnx.Add("Sub", {onnx.Add("Mul", {ends, onnx.Add("Sign", {lengths})}), onnx.Int(1)});
    y = onnx.Add("Gather", {x, rows});
  } else {
    y = SumOfSequences(onnx, x, rank, offsets);
  }
  if (pooling == "mean") {
    const Id counts = onnx.Cast(onnx.Add("Max", {lengths, onnx.Int(1)}), DType::kFloat32);
    y = onnx.Add("Div", {y, AlongRows(onnx, counts, rank)});
  }
  const Grouping pooled = *ctx.GroupingOf("x");
  ctx.Set("y", y).grouping = {pooled.origin, pooled.poolings + 1};
}

}  // namespace

Mappings PoolingMappings() { return {{"SequencePool", MapSequencePool}}; }

}  // namespace walnut::ops::onnx
