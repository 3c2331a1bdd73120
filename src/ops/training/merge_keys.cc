// Sums the gradients of a table by key.

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <string>

#include "core/hash.h"
#include "core/parallel.h"
#include "core/same_text.h"
#include "ops/lookup/handle.h"
#include "ops/training/embeddings.h"
#include "ops/training/shards.h"
#include "ops/training/training_ops.h"
#include "tables/key_map.h"
#include "tables/probing.h"

namespace walnut::ops {
namespace {

OutputShapes MergedKeyShapes(const ShapeContext& ctx) {
  const Shape sums = MergedShape(ctx, "keys");
  if (!sums.MayHaveRank(2)) throw ctx.Error("expected values to be [n, V], got ", ctx.Input("values"));
  return {Shape{kUnknown}, Shape{kUnknown, sums[1]}};
}

// The rows of all the gradients, as one batch that borrows from the inputs.
struct KeyedTerms {
  explicit KeyedTerms(const KernelContext& ctx) {
    std::vector<int64_t> starts = {0};
    for (int64_t part = 0; part < ctx.Count("keys"); ++part) {
      starts.push_back(starts.back() + ctx.Input("keys", part).size());
    }
    keys.resize(starts.back());
    hashes.resize(starts.back());
    rows.resize(starts.back());
    for (int64_t part = 0; part < ctx.Count("keys"); ++part) {
      Place(starts[part], ctx.Input("keys", part), ctx.Input("values", part).Matrix<float>());
    }
  }

  void Place(int64_t start, const Tensor& new_keys, MatrixView<const float> values) {
    ParallelFor(values.rows(), tables::kBlockKeys, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        keys[start + i] = BytesOfKey(new_keys, i);
        hashes[start + i] = std::bit_cast<int64_t>(Hash(keys[start + i]));
        rows[start + i] = values.Row(i);
      }
    });
  }

  Buffer<std::string_view> keys;
  Buffer<int64_t> hashes;
  Buffer<std::span<const float>> rows;
};

// Where the keys of one shard first appear in the batch.
struct FirstAppearances {
  Buffer<int64_t> of_terms;  // One for each position of the shard.
  Buffer<int64_t> of_keys;   // One for each distinct key.
};

// A StringIndex would do this too, but it copies each new key, and takes twice as long.
FirstAppearances FindFirstAppearances(const KeyedTerms& terms, const Shard& shard) {
  constexpr int64_t kFree = -1;
  Buffer<int64_t> slots(tables::SlotsFor(shard.size()), kFree);
  FirstAppearances firsts = {Buffer<int64_t>(shard.size()), Buffer<int64_t>(shard.size())};
  size_t distinct = 0;
  for (size_t i = 0; i < shard.size(); ++i) {
    const int64_t hash = terms.hashes[shard[i]];
    int64_t& first = slots[tables::Probe(hash, slots.size() - 1, [&](size_t at) {
      const int64_t other = slots[at];
      return other == kFree || (terms.hashes[other] == hash && SameText(terms.keys[other], terms.keys[shard[i]]));
    })];
    if (first == kFree) first = firsts.of_keys[distinct++] = shard[i];
    firsts.of_terms[i] = first;
  }
  firsts.of_keys.resize(distinct);
  return firsts;
}

// Returns how many distinct keys come before each position, and lastly their total. At a key's first appearance, that
// is its row in the outputs.
Buffer<int64_t> CountEarlierKeys(const KeyedTerms& terms, std::span<const FirstAppearances> all_firsts) {
  Buffer<int64_t> counts(terms.keys.size() + 1, 0);
  for (const FirstAppearances& firsts : all_firsts) {
    for (const int64_t position : firsts.of_keys) counts[position + 1] = 1;
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

void StoreKey(std::string_view bytes, Tensor& keys, int64_t index) {
  if (keys.dtype() == DType::kString) {
    keys.Flat<std::string>()[index] = bytes;
  } else {
    bytes.copy(static_cast<char*>(keys.data()) + index * bytes.size(), bytes.size());
  }
}

void RunMergeKeys(KernelContext& ctx) {
  const int64_t length = ctx.Input("values").shape()[1];
  const KeyedTerms terms(ctx);
  const std::vector<Shard> shards = ShardsByLabel(terms.hashes, length);
  std::vector<FirstAppearances> firsts(shards.size());
  ParallelFor(std::ssize(shards), 1, [&](int64_t s, int64_t) { firsts[s] = FindFirstAppearances(terms, shards[s]); });

  const Buffer<int64_t> output_rows = CountEarlierKeys(terms, firsts);
  Tensor& keys = ctx.Output("distinct_keys", {output_rows.back()});
  const MatrixView sums = ctx.Output("sums", {output_rows.back(), length}).Matrix<float>();
  ParallelFor(std::ssize(shards), 1, [&](int64_t s, int64_t) {
    for (const int64_t position : firsts[s].of_keys) {
      StoreKey(terms.keys[position], keys, output_rows[position]);
      std::ranges::fill(sums.Row(output_rows[position]), 0.0F);
    }
    for (size_t i = 0; i < shards[s].size(); ++i) {
      if (i + kPositionsAhead < shards[s].size()) PrefetchFloats(terms.rows[shards[s][i + kPositionsAhead]]);
      const std::span sum = sums.Row(output_rows[firsts[s].of_terms[i]]);
      std::transform(sum.begin(), sum.end(), terms.rows[shards[s][i]].begin(), sum.begin(), std::plus());
    }
  });
}

}  // namespace

OpDef MergeKeysOp() {
  return {.name = "MergeKeys",
          .doc = "Sums the gradients of a table into one in which no key repeats.",
          .inputs = {{"keys", "For each gradient, [n].", TypeAttr("Tin"), Arity::kList},
                     {"values", "For each gradient, [n, V].", DType::kFloat32, Arity::kList}},
          .outputs = {{"distinct_keys", "[d], in order of first appearance.", TypeAttr("Tin")},
                      {"sums", "[d, V].", DType::kFloat32}},
          .attrs = {KeyTypeAttr("Tin", /*inferred=*/true)},
          .shape = MergedKeyShapes,
          .kernels = {{kAnyDType, RunMergeKeys}}};
}

}  // namespace walnut::ops
