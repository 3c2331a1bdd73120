// The mappings of the operators that read a table. The model holds the table's contents as constants.

#include "core/format.h"
#include "ops/onnx/translation.h"
#include "tables/basic_table.h"
#include "tables/elements.h"

namespace walnut::ops::onnx {
namespace {

// Returns the entries of a table of any kind, without the free buckets of a dense one.
TableContents EntriesOf(const Table& table, DType key_dtype, DType value_dtype) {
  if (table.key_shape().rank() > 0) throw Unimplemented("a table whose keys are vectors has no equivalent in ONNX");
  if (table.key_dtype() != key_dtype || table.value_dtype() != value_dtype) {
    throw InvalidArgument("expected a table from {} to {}, got one from {} to {}", key_dtype, value_dtype,
                          table.key_dtype(), table.value_dtype());
  }
  const tables::BasicTable& basic = tables::BasicTable::Of(table);
  const auto lock = basic.LockToRead();
  return basic.Entries().Export();
}

// ONNX Runtime's Gather copies only the first string of a row, so vectors of strings are gathered element by element.
Id ValuesAt(Builder& onnx, const Tensor& values, const Id& positions) {
  if (values.dtype() != DType::kString || values.rank() == 1)
    return onnx.Add("Gather", {onnx.Constant(values), positions});
  const Id length = onnx.Int(values.shape()[1]);
  const Id starts = onnx.Add("Mul", {formats::onnx::Unsqueeze(onnx, positions, {-1}), length});
  const Id elements = onnx.Add("Add", {starts, onnx.Add("Range", {onnx.Int(0), length, onnx.Int(1)})});
  return onnx.Add("Gather", {onnx.Constant(values.Reshaped({values.size()})), elements});
}

struct FoundValues {
  Id values;     // Zeros, or empty strings, for an absent key.
  Id is_absent;  // It broadcasts with `values`.
  Shape shape;
  int64_t table_size;
};

FoundValues FindInTable(MappingContext& ctx, DType value_dtype) {
  Builder& onnx = ctx.onnx();
  const auto [keys, values] = EntriesOf(ctx.InputTable(), ctx.InputType("keys"), value_dtype);
  const Shape value_shape = values.shape().Slice(1);
  Tensor with_zeros(value_dtype, Concat({keys.size() + 1}, value_shape));
  tables::CopyElements(values, 0, with_zeros, 0, values.size());

  const Id positions = formats::onnx::PositionsOfKeys(onnx, ctx.Input("keys"), keys);
  const Id is_absent = onnx.Add("Equal", {positions, onnx.Int(keys.size())});
  return {.values = ValuesAt(onnx, with_zeros, positions),
          .is_absent = value_shape.rank() == 0 ? is_absent : formats::onnx::Unsqueeze(onnx, is_absent, {-1}),
          .shape = Concat(ctx.InputShape("keys"), value_shape),
          .table_size = keys.size()};
}

void MapFind(MappingContext& ctx) {
  Builder& onnx = ctx.onnx();
  const DType dtype = ctx.InputType("default_value");
  const FoundValues found = FindInTable(ctx, dtype);
  const Id defaults = ctx.Input("default_value");
  // ONNX Runtime has no Where for bools. An absent key's value is false already.
  const Id values = dtype == DType::kBool ? onnx.Add("Or", {found.values, onnx.Add("And", {found.is_absent, defaults})})
                                          : onnx.Add("Where", {found.is_absent, defaults, found.values});
  Translated& result = ctx.Set("values", values);
  result.shape = found.shape;
  result.grouping = ctx.GroupingOf("keys");
}

void MapEmbeddingLookup(MappingContext& ctx) {
  const FoundValues found = FindInTable(ctx, DType::kFloat32);
  if (found.shape.rank() != 2) throw InvalidArgument("expected a table of vectors, and a vector of keys");
  ctx.Set("values", found.values);
}

void MapVocabularyLookup(MappingContext& ctx) {
  if (ctx.Attr<int64_t>("num_oov_buckets") > 1) {
    throw Unimplemented("the hash that picks a bucket has no equivalent in ONNX; only num_oov_buckets = 1 has one");
  }
  const FoundValues found = FindInTable(ctx, DType::kInt64);
  if (found.shape != ctx.InputShape("keys")) throw InvalidArgument("expected a table of scalar ids");
  ctx.Set("ids", ctx.onnx().Add("Where", {found.is_absent, ctx.onnx().Int(found.table_size), found.values}));
}

void MapTableSize(MappingContext& ctx) { ctx.Set("size", ctx.onnx().Int(ctx.InputTable().size())); }

}  // namespace

Mappings TableMappings() {
  return {{"LookupTableFind", MapFind},
          {"LookupTableFindV2", MapFind},
          {"LookupTableSize", MapTableSize},
          {"LookupTableSizeV2", MapTableSize},
          {"EmbeddingLookup", MapEmbeddingLookup},
          {"VocabularyLookup", MapVocabularyLookup}};
}

}  // namespace walnut::ops::onnx
