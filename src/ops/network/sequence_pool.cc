#include <algorithm>

#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/rowwise.h"
#include "ops/common/definitions.h"
#include "ops/network/network_ops.h"
#include "ops/training/training_ops.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

Shape PooledShape(const ShapeContext& ctx) {
  const int64_t count = SequenceCount(ctx, "x");
  return Concat({count}, ctx.Input("x").Slice(1));
}

// A sequence has the rows [begin, end), and pools to `factor` times the sum of the rows [first, end).
struct Pool {
  int64_t begin;
  int64_t first;
  int64_t end;
  float factor;
};

// Calls `body(sequence, pool)` for each sequence of the input `x`, in parallel.
template <typename Body>
void ForEachPool(const KernelContext& ctx, const Body& body) {
  const bool is_mean = ctx.Attr<std::string>("pooling") == "mean";
  const bool is_last = ctx.Attr<std::string>("pooling") == "last";
  const std::vector<int64_t>& offsets = ctx.Input("x").lod().back();
  const int64_t count = std::ssize(offsets) - 1;
  ParallelFor(count, RowGrain(ctx.Input("x").size() / (count + 1)), [&](int64_t from, int64_t to) {
    for (int64_t sequence = from; sequence < to; ++sequence) {
      const int64_t begin = offsets[sequence], end = offsets[sequence + 1];
      const float factor = is_mean && end > begin ? 1 / static_cast<float>(end - begin) : 1;
      body(sequence, Pool{begin, is_last ? std::max(begin, end - 1) : begin, end, factor});
    }
  });
}

void RunSequencePool(KernelContext& ctx) {
  const Lod& lod = ctx.Input("x").lod();
  if (lod.size() > 1) ctx.Output("y").set_lod({lod.begin(), lod.end() - 1});
  const MatrixView x = ctx.InputMatrix<float>("x");
  const MatrixView y = ctx.OutputMatrix<float>("y");
  if (y.empty()) return;
  ForEachPool(ctx, [&](int64_t sequence, const Pool& pool) {
    kernels::PoolRows(x.Rows(pool.first, pool.end), pool.factor, y.Row(sequence));
  });
}

void SequencePoolGradient(GradientBuilder& g) {
  g.Accumulate(
      "x", g.graph().Apply("SequencePoolGrad", {{"x", g.Input("x")}, {"y@GRAD", g.OutputGradient("y")}}, g.attrs()));
}

OpDef SequencePoolOp() {
  return {.name = "SequencePool",
          .doc = "Reduces each sequence to one row. An empty sequence gives zeros.",
          .inputs = {{"x", "[T, ...], with a LoD whose last level groups the rows into S sequences."}},
          .outputs = {{"y", "[S, ...], with the other levels of the LoD."}},
          .attrs = {{.name = "pooling",
                     .doc = "What is taken of a sequence's rows.",
                     .type = AttrType::kString,
                     .allowed = {"sum", "mean", "last"}}},
          .shape = PooledShape,
          .kernels = {{kFloat, RunSequencePool}},
          .gradient = SequencePoolGradient};
}

Shape UnpooledShape(const ShapeContext& ctx) {
  ctx.Expect("y@GRAD", PooledShape(ctx));
  return ctx.Input("x");
}

void RunSequencePoolGrad(KernelContext& ctx) {
  const MatrixView dy = ctx.InputMatrix<float>("y@GRAD");
  const MatrixView dx = ctx.OutputMatrix<float>("x@GRAD");
  if (dx.empty()) return;
  ForEachPool(ctx, [&](int64_t sequence, const Pool& pool) {
    std::fill_n(dx.data() + pool.begin * dx.cols(), (pool.first - pool.begin) * dx.cols(), 0.0F);
    if (pool.first == pool.end) return;
    kernels::PoolRows(dy.Rows(sequence, sequence + 1), pool.factor, dx.Row(pool.first));
    for (int64_t t = pool.first + 1; t < pool.end; ++t) CopyElements(dx.Row(pool.first), dx.Row(t));
  });
}

OpDef SequencePoolGradOp() {
  OpDef forward = SequencePoolOp();
  return {.name = "SequencePoolGrad",
          .doc = "The gradient of `SequencePool`.",
          .inputs = {forward.inputs[0], {"y@GRAD", "[S, ...]."}},
          .outputs = {{.name = "x@GRAD", .doc = "[T, ...].", .lod_from = "x"}},
          .attrs = std::move(forward.attrs),
          .shape = UnpooledShape,
          .kernels = {{kFloat, RunSequencePoolGrad}}};
}

}  // namespace

std::vector<OpDef> SequencePoolOps() { return {SequencePoolOp(), SequencePoolGradOp()}; }

}  // namespace walnut::ops
