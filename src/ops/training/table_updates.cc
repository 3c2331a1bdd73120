// The optimisers' steps on the vectors in a table, which they change in place. A new key joins the table first.

#include <algorithm>

#include "core/buffer.h"
#include "core/hash.h"
#include "core/parallel.h"
#include "core/random.h"
#include "kernels/rowwise.h"
#include "ops/lookup/handle.h"
#include "ops/training/adam.h"
#include "ops/training/embeddings.h"
#include "ops/training/shards.h"
#include "tables/basic_table.h"
#include "tables/elements.h"

namespace walnut::ops {
namespace {

// Where the vectors of a batch of keys lie in a table. The caller holds the table's lock to write.
class LocatedVectors {
 public:
  // Inserts the keys that the table lacks, with zeros.
  LocatedVectors(tables::BasicTable& table, const Tensor& keys) : rows_(table.Entries().RowsOf(keys)) {
    for (int64_t i = 0; i < keys.size(); ++i) {
      if (rows_[i] == tables::Store::kNoRow) added_.push_back(i);
    }
    if (!added_.empty()) Add(table, keys);
    vectors_ = table.vectors();
  }

  // Returns the positions in the batch of the keys that were inserted.
  std::span<const int64_t> added() const { return added_; }

  std::span<float> operator[](int64_t position) const { return vectors_.Row(rows_[position]); }

  // Returns each key's row in the table. A key that repeats has the same one each time.
  std::span<const int64_t> rows() const { return rows_; }

 private:
  void Add(tables::BasicTable& table, const Tensor& keys) {
    const int64_t count = std::ssize(added_);
    Tensor new_keys(keys.dtype(), {count});
    for (int64_t i = 0; i < count; ++i) tables::CopyElements(keys, added_[i], new_keys, i, 1);
    table.Insert(new_keys, Tensor(DType::kFloat32, Concat({count}, table.schema().value_shape)));
    const Buffer<int64_t> new_rows = table.Entries().RowsOf(new_keys);
    for (int64_t i = 0; i < count; ++i) rows_[added_[i]] = new_rows[i];
  }

  Buffer<int64_t> rows_;
  Buffer<int64_t> added_;
  MatrixView<float> vectors_;
};

// Calls `update` with each position of the batch, in parallel, but in order for the positions of one key. It calls
// `prefetch` with each position a little before its turn.
template <typename Prefetcher, typename Update>
void ForEachKey(const LocatedVectors& vectors, MatrixView<const float> gradient, const Prefetcher& prefetch,
                const Update& update) {
  const std::vector<Shard> shards = ShardsByLabel(vectors.rows(), gradient.cols());
  ParallelFor(std::ssize(shards), 1, [&](int64_t index, int64_t) {
    const Shard& shard = shards[index];
    for (size_t i = 0; i < shard.size(); ++i) {
      if (i + kPositionsAhead < shard.size()) {
        PrefetchFloats(gradient.Row(shard[i + kPositionsAhead]));
        prefetch(shard[i + kPositionsAhead]);
      }
      update(shard[i]);
    }
  });
}

// Returns the table behind a handle, after checking that it takes the keys and has vectors of this length.
Table TableToUpdate(const KernelContext& ctx, std::string_view input, int64_t length) {
  const Table table = VectorTable(ctx, input);
  tables::BasicTable::Of(table).CheckKeys(ctx.Input("keys"));
  if (table.value_shape()[0] != length) {
    throw ctx.Error("expected ", input, " to have vectors of ", length, " for a gradient ",
                    ctx.Input("gradient").shape(), ", got vectors of ", table.value_shape()[0]);
  }
  return table;
}

// Vectors that all began at zero would get no gradient from a product of two of them. A key's numbers depend on the key
// and the seed alone.
void RandomizeAdded(const KernelContext& ctx, const LocatedVectors& vectors) {
  const auto deviation = static_cast<float>(ctx.Attr<double>("initial_deviation"));
  const auto seed = static_cast<uint64_t>(ctx.Attr<int64_t>("seed"));
  const Tensor& keys = ctx.Input("keys");
  for (const int64_t position : vectors.added()) {
    Random random(seed, Hash(BytesOfKey(keys, position)));
    for (float& x : vectors[position]) x = deviation * random.Normal();
  }
}

OutputShapes TableUpdateShapes(const ShapeContext& ctx) {
  ctx.Expect("gradient", {ctx.Expect("keys", {kUnknown})[0], kUnknown});
  ctx.Expect("learning_rate", {});
  return {};
}

// Completes a definition with all that the optimisers have in common.
OpDef TableUpdateOp(OpDef def) {
  def.inputs.insert(def.inputs.begin(), {{"keys", "[n]. A key that repeats takes a step each time.", TypeAttr("Tin")},
                                         {"gradient", "[n, V].", DType::kFloat32},
                                         {"learning_rate", "A scalar.", DType::kFloat32}});
  def.attrs.insert(def.attrs.end(),
                   {KeyTypeAttr("Tin", /*inferred=*/true),
                    {"initial_deviation", "The standard deviation of the random vector that a new key starts from.",
                     AttrType::kFloat, 0.01, 0},
                    {"seed", "Fixes that vector, together with the key.", AttrType::kInt, int64_t{0}}});
  return OnResource(def);
}

void RunTableSgd(KernelContext& ctx) {
  const MatrixView gradient = ctx.InputMatrix<float>("gradient");
  const float rate = ctx.InputScalar<float>("learning_rate");
  const Table handle = TableToUpdate(ctx, "table_handle", gradient.cols());
  tables::BasicTable& table = tables::BasicTable::Of(handle);
  const auto lock = table.LockToWrite();
  const LocatedVectors vectors(table, ctx.Input("keys"));
  RandomizeAdded(ctx, vectors);
  ForEachKey(
      vectors, gradient, [&](int64_t i) { PrefetchFloats(vectors[i]); },
      [&](int64_t i) { kernels::Combine(1, vectors[i], -rate, gradient.Row(i), vectors[i]); });
}

OpDef TableSgdOp() {
  return TableUpdateOp(
      {.name = "TableSgd",
       .doc = "Takes a step of gradient descent on some keys' vectors in a table. It inserts the keys that are new.",
       .shape = TableUpdateShapes,
       .kernels = {{kAnyDType, RunTableSgd}}});
}

OutputShapes TableAdamShapes(const ShapeContext& ctx) {
  CheckAdamArguments(ctx);
  ctx.Expect("moments", {});
  return TableUpdateShapes(ctx);
}

void RunTableAdam(KernelContext& ctx) {
  const AdamStep<float> step = NextAdamStep<float>(ctx);
  const MatrixView gradient = ctx.InputMatrix<float>("gradient");
  const int64_t length = gradient.cols();
  const Table handle = TableToUpdate(ctx, "table_handle", length);
  const Table moments_handle = TableToUpdate(ctx, "moments", 2 * length);
  tables::BasicTable& table = tables::BasicTable::Of(handle);
  tables::BasicTable& moments_table = tables::BasicTable::Of(moments_handle);

  // Every call locks the table with the shorter vectors first, so two calls cannot deadlock.
  const auto lock = table.LockToWrite();
  const auto moments_lock = moments_table.LockToWrite();
  // Zero moments mean the same as none, so nothing has changed in effect if the second insert fails.
  const LocatedVectors moments(moments_table, ctx.Input("keys"));
  const LocatedVectors vectors(table, ctx.Input("keys"));
  RandomizeAdded(ctx, vectors);
  for (const int64_t position : vectors.added()) std::ranges::fill(moments[position], 0);  // It may have been removed.

  const auto prefetch = [&](int64_t i) {
    PrefetchFloats(vectors[i]);
    PrefetchFloats(moments[i]);
  };
  ForEachKey(vectors, gradient, prefetch, [&](int64_t i) {
    step.Apply(vectors[i].data(), moments[i].data(), moments[i].data() + length, gradient.Row(i).data(), length);
  });
  CountAdamStep(ctx);
}

OpDef TableAdamOp() {
  return TableUpdateOp(
      {.name = "TableAdam",
       .doc =
           "Takes a step of the Adam optimiser on some keys' vectors in a table. It inserts the keys that are new. The "
           "other keys keep both their vectors and their running means.",
       .inputs = {{"moments", "A second table, [], that holds each key's `mean` and then its `square_mean`, as [2 V].",
                   DType::kResource},
                  AdamStepsInput()},
       .attrs = AdamAttrs(),
       .shape = TableAdamShapes,
       .kernels = {{kAnyDType, RunTableAdam}}});
}

}  // namespace

std::vector<OpDef> TableUpdateOps() { return {TableSgdOp(), TableAdamOp()}; }

}  // namespace walnut::ops
