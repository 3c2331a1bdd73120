#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/parallel.h"
#include "kernels/rowwise.h"
#include "ops/common/definitions.h"
#include "ops/network/network_ops.h"
#include "ops/training/training_ops.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

// Returns the shape of `x`, with `k` as its last size.
Shape ChosenShape(const ShapeContext& ctx, int64_t k) {
  const Shape x = WithLastAxis(ctx, "x");
  return x.has_rank() ? Concat(x.Slice(0, x.rank() - 1), {k}) : x;
}

OutputShapes TopShapes(const ShapeContext& ctx) {
  const int64_t k = ctx.Attr<int64_t>("k");
  const Shape top = ChosenShape(ctx, k);
  const Shape& x = ctx.Input("x");
  if (x.has_rank() && x[x.rank() - 1] != kUnknown && x[x.rank() - 1] < k) {
    throw ctx.Error("expected at least k = ", k, " elements along the last axis of x, got ", x);
  }
  return {top, top};
}

// Fills `best`, which must not be empty, with the positions of the row's largest values, in order.
void SelectLargest(std::span<const float> row, std::span<int64_t> best) {
  const auto precedes = [&](int64_t a, int64_t b) {
    if (std::isnan(row[a]) != std::isnan(row[b])) return std::isnan(row[a]);
    return row[a] > row[b] || (!(row[a] < row[b]) && a < b);
  };
  std::iota(best.begin(), best.end(), 0);
  std::ranges::make_heap(best, precedes);  // The worst of the best is in front.
  for (int64_t next = std::ssize(best); !std::isnan(row[best.front()]); ++next) {
    next = kernels::FindAbove(row, next, row[best.front()]);
    if (next == std::ssize(row)) break;
    std::ranges::pop_heap(best, precedes);
    best.back() = next;
    std::ranges::push_heap(best, precedes);
  }
  std::ranges::sort_heap(best, precedes);
}

void RunTopK(KernelContext& ctx) {
  const int64_t last = ctx.Input("x").rank() - 1;
  const MatrixView x = SplitAt<const float>(ctx.Input("x"), last);
  const MatrixView values = SplitAt<float>(ctx.Output("values"), last);
  const MatrixView indices = SplitAt<int64_t>(ctx.Output("indices"), last);
  for (const char* output : {"values", "indices"}) {
    if (last > 0) InheritLod(ctx.Input("x"), ctx.Output(output));
  }
  if (values.empty()) return;
  ParallelFor(x.rows(), RowGrain(x.cols()), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      SelectLargest(x.Row(i), indices.Row(i));
      for (int64_t j = 0; j < values.cols(); ++j) values(i, j) = x(i, indices(i, j));
    }
  });
}

void TopKGradient(GradientBuilder& g) {
  g.Accumulate("x", g.graph().Apply("TopKGrad", {{"x", g.Input("x")},
                                                 {"indices", g.Output("indices")},
                                                 {"values@GRAD", g.OutputGradient("values")}}));
}

OpDef TopKOp() {
  return {.name = "TopK",
          .doc =
              "Finds the largest elements along the last axis, in descending order. Of equal elements the earlier "
              "comes first, and a NaN counts as the largest.",
          .inputs = {{"x", "[..., N]."}},
          .outputs = {{"values", "[..., k]. It keeps the LoD, unless `x` is a vector."},
                      {"indices", "[..., k]: their positions.", DType::kInt64}},
          .attrs = {{"k", "How many to find, at most N.", AttrType::kInt, std::nullopt, 0}},
          .shape = TopShapes,
          .kernels = {{kFloat, RunTopK}},
          .gradient = TopKGradient};
}

Shape TopGradientShape(const ShapeContext& ctx) {
  ctx.Expect("values@GRAD", ctx.Expect("indices", ChosenShape(ctx, kUnknown)));
  return ctx.Input("x");
}

void RunTopKGrad(KernelContext& ctx) {
  const int64_t last = ctx.Input("x").rank() - 1;
  const MatrixView indices = SplitAt<const int64_t>(ctx.Input("indices"), last);
  const MatrixView dy = SplitAt<const float>(ctx.Input("values@GRAD"), last);
  const MatrixView dx = SplitAt<float>(ctx.Output("x@GRAD"), last);
  std::ranges::fill(ctx.OutputFlat<float>("x@GRAD"), 0.0F);
  for (int64_t i = 0; !indices.empty() && i < indices.rows(); ++i) {
    for (int64_t j = 0; j < indices.cols(); ++j) {
      const int64_t index = indices(i, j);
      if (index < 0 || index >= dx.cols()) throw ctx.Error("expected indices below ", dx.cols(), ", got ", index);
      dx(i, index) += dy(i, j);
    }
  }
}

OpDef TopKGradOp() {
  return {.name = "TopKGrad",
          .doc = "The gradient of `TopK`.",
          .inputs = {{"x", "[..., N]. Only its shape matters."},
                     {"indices", "[..., k], each from 0 to N - 1.", DType::kInt64},
                     {"values@GRAD", "[..., k]."}},
          .outputs = {{.name = "x@GRAD", .doc = "[..., N].", .lod_from = "x"}},
          .shape = TopGradientShape,
          .kernels = {{kFloat, RunTopKGrad}}};
}

}  // namespace

std::vector<OpDef> TopKOps() { return {TopKOp(), TopKGradOp()}; }

}  // namespace walnut::ops
