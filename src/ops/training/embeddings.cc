// The lookup of vectors by key.

#include "ops/training/embeddings.h"

#include <algorithm>
#include <string>

#include "ops/lookup/handle.h"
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
