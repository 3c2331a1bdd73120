// The lookup of vectors by key, and its gradient, which has a row for each key.

#include "ops/training/embeddings.h"

#include <algorithm>
#include <string>

#include "core/buffer.h"
#include "kernels/rowwise.h"
#include "ops/lookup/handle.h"
#include "ops/training/training_ops.h"
#include "tables/string_index.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

// Only the operator that made the handle tells the length of the vectors.
Shape EmbeddedShape(const ShapeContext& ctx) {
  const std::optional<ShapeContext> creator = ctx.Producer("table_handle");
  const bool has_shape = creator && std::ranges::count(creator->def().attrs, "value_shape", &AttrDef::name) > 0;
  const Shape value = has_shape ? creator->Attr<Shape>("value_shape") : Shape();
  return {ctx.Expect("keys", {kUnknown})[0], value.rank() == 1 ? value[0] : kUnknown};
}

void RunEmbeddingLookup(KernelContext& ctx) {
  const Table table = VectorTable(ctx);
  ctx.SetOutput("values", table.Find(ctx.Input("keys"), Tensor(DType::kFloat32, table.value_shape())));
}

OpDef EmbeddingLookupOp() {
  return OnResource(
      {.name = "EmbeddingLookup",
       .doc = "Gives each key's vector from a mutable table of float32 vectors, and zeros for an absent key. It never "
              "inserts. The table has a gradient, with a row for each distinct key.",
       .inputs = {{"keys", "[n].", TypeAttr("Tin")}},
       .outputs = {{.name = "values", .doc = "[n, V].", .type = DType::kFloat32, .lod_from = "keys"}},
       .attrs = {KeyTypeAttr("Tin", /*inferred=*/true)},
       .shape = EmbeddedShape,
       .kernels = {{kAnyDType, RunEmbeddingLookup}},
       .gradient = [](GradientBuilder& g) {
         g.AccumulateRows("table_handle", g.Input("keys"), g.OutputGradient("values"));
       }});
}

OutputShapes MergedKeyShapes(const ShapeContext& ctx) {
  const Shape sums = MergedShape(ctx, "keys");
  if (!sums.MayHaveRank(2)) throw ctx.Error("expected values to be [n, V], got ", ctx.Input("values"));
  return {Shape{kUnknown}, Shape{kUnknown, sums[1]}};
}

// Numbers the distinct keys in order of first appearance, and returns the number of each key of each part.
Buffer<int32_t> NumberKeys(const KernelContext& ctx, tables::StringIndex& index) {
  Buffer<std::string_view> bytes;
  for (int64_t part = 0; part < ctx.Count("keys"); ++part) {
    const Tensor& keys = ctx.Input("keys", part);
    for (int64_t i = 0; i < keys.size(); ++i) bytes.push_back(BytesOfKey(keys, i));
  }
  index.Reserve(std::ssize(bytes));
  Buffer<int32_t> numbers(bytes.size());
  index.Add(bytes, numbers);
  return numbers;
}

Tensor KeysOfIndex(const tables::StringIndex& index, DType dtype) {
  Tensor keys = Tensor::Uninitialized(dtype, {index.size()});
  for (int32_t row = 0; row < index.size(); ++row) {
    const std::string_view bytes = index.Key(row);
    if (dtype == DType::kString) {
      keys.Flat<std::string>()[row] = bytes;
    } else {
      bytes.copy(static_cast<char*>(keys.data()) + row * bytes.size(), bytes.size());
    }
  }
  return keys;
}

void RunMergeKeys(KernelContext& ctx) {
  tables::StringIndex index;
  const Buffer<int32_t> numbers = NumberKeys(ctx, index);
  ctx.SetOutput("distinct_keys", KeysOfIndex(index, ctx.InputType("keys")));

  const MatrixView sums = ctx.Output("sums", {index.size(), ctx.Input("values").shape()[1]}).Matrix<float>();
  std::ranges::fill(ctx.OutputFlat<float>("sums"), 0);
  auto number = numbers.begin();
  for (int64_t part = 0; part < ctx.Count("values"); ++part) {
    const MatrixView values = ctx.Input("values", part).Matrix<float>();
    for (int64_t i = 0; i < values.rows(); ++i) {
      const std::span sum = sums.Row(*number++);
      kernels::Combine(1, sum, 1, values.Row(i), sum);
    }
  }
}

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

}  // namespace

Table VectorTable(const KernelContext& ctx, std::string_view input) {
  const Table table = TableOf(ctx.Input(input));
  if (table.key_shape().rank() != 0 || table.value_dtype() != DType::kFloat32 || table.value_shape().rank() != 1 ||
      table.value_shape()[0] == 0) {
    throw ctx.Error("expected ", input,
                    " to be a table from scalar keys to non-empty vectors of float32, got one from ", table.key_dtype(),
                    " ", table.key_shape(), " to ", table.value_dtype(), " ", table.value_shape());
  }
  return table;
}

std::string_view BytesOfKey(const Tensor& keys, int64_t index) {
  if (keys.dtype() == DType::kString) return keys.Flat<std::string>()[index];
  const size_t width = SizeOf(keys.dtype());
  return {static_cast<const char*>(keys.data()) + index * width, width};
}

std::vector<OpDef> EmbeddingOps() { return {EmbeddingLookupOp(), MergeKeysOp()}; }

}  // namespace walnut::ops
