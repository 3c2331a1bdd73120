// The operators that read and change a table.
#include <cstdlib>

#include "ops/lookup/handle.h"
#include "ops/lookup/lookup.h"

namespace walnut::ops {
namespace {

InputDef KeysInput() { return {"keys", "A batch of keys: the batch's shape, then a key's.", TypeAttr("Tin")}; }
InputDef ValuesInput() { return {"values", "The batch's shape, then a value's.", TypeAttr("Tout")}; }
std::vector<AttrDef> InferredTypes() {
  return {KeyTypeAttr("Tin", /*inferred=*/true), ValueTypeAttr("Tout", /*inferred=*/true)};
}

// One value has at most one axis. So has one key, and so a value for each key has within one axis of the keys.
Shape FindShape(const ShapeContext& ctx) {
  const Shape &keys = ctx.Input("keys"), &defaults = ctx.Input("default_value");
  if (defaults.rank() > 1 && keys.has_rank() && std::abs(defaults.rank() - keys.rank()) > 1) {
    throw ctx.Error("expected default_value to be one value, or one for each of the keys ", keys, ", got ", defaults);
  }
  return Shape::Unknown();
}

void Find(KernelContext& ctx) {
  ctx.SetOutput("values", InputTable(ctx).Find(ctx.Input("keys"), ctx.Input("default_value")));
}

OpDef LookupOp() {
  return {
      .name = "LookupTableFind",
      .doc = "Looks keys up in a table. It never inserts.",
      .inputs = {KeysInput(), {"default_value", "For absent keys: one value, or one for each key.", TypeAttr("Tout")}},
      .outputs = {{"values", "The batch's shape, then a value's. It has the LoD of `keys`.", TypeAttr("Tout")}},
      .attrs = InferredTypes(),
      .shape = FindShape,
      .kernels = {{kAnyDType, Find}}};
}

void FindIds(KernelContext& ctx) {
  ctx.SetOutput("ids", InputTable(ctx).FindIds(ctx.Input("keys"), ctx.Attr<int64_t>("num_oov_buckets")));
}

OpDef VocabularyLookupOp() {
  return {.name = "VocabularyLookup",
          .doc =
              "Looks keys up in a table of int64 ids, and hashes absent keys into buckets. An absent key's id is the "
              "table's size plus its bucket, as in TensorFlow's `StaticVocabularyTable`.",
          .inputs = {{"keys", "Any shape.", TypeAttr("Tin")}},
          .outputs = {{.name = "ids", .doc = "The same shape.", .type = DType::kInt64, .lod_from = "keys"}},
          .attrs = {KeyTypeAttr("Tin", /*inferred=*/true),
                    {"num_oov_buckets", "How many ids the absent keys share.", AttrType::kInt, std::nullopt, 1}},
          .shape = [](const ShapeContext& ctx) { return ctx.Input("keys"); },
          .kernels = {{kAnyDType, FindIds}}};
}

void Insert(KernelContext& ctx) { InputTable(ctx).Insert(ctx.Input("keys"), ctx.Input("values")); }

OpDef InsertOp() {
  return {.name = "LookupTableInsert",
          .doc = "Adds or overwrites entries of a mutable table. If a key repeats, its last value wins.",
          .inputs = {KeysInput(), ValuesInput()},
          .attrs = InferredTypes(),
          .kernels = {{kAnyDType, Insert}}};
}

void Remove(KernelContext& ctx) { InputTable(ctx).Remove(ctx.Input("keys")); }

OpDef RemoveOp() {
  return {.name = "LookupTableRemove",
          .doc = "Removes keys from a mutable table. Absent keys are ignored.",
          .inputs = {KeysInput()},
          .attrs = {KeyTypeAttr("Tin", /*inferred=*/true)},
          .kernels = {{kAnyDType, Remove}}};
}

void Size(KernelContext& ctx) { ctx.OutputFlat<int64_t>("size")[0] = InputTable(ctx).size(); }

OpDef SizeOp() {
  return {.name = "LookupTableSize",
          .doc = "Counts the keys of a table.",
          .outputs = {{"size", "The number of distinct keys, [].", DType::kInt64}},
          .shape = [](const ShapeContext&) { return Shape(); },
          .kernels = {{kAnyDType, Size}}};
}

// Only the operator that made the handle tells the rank of the keys.
Shape ExportedKeysShape(const ShapeContext& ctx) {
  const std::optional<ShapeContext> creator = ctx.Producer("table_handle");
  if (!creator) return Shape::Unknown();
  const std::string& type = creator->def().name;
  if (type.starts_with("MutableDenseHashTable")) return {kUnknown, creator->Input("empty_key").ElementCount()};
  return type.starts_with("HashTable") || type.starts_with("MutableHashTable") ? Shape{kUnknown} : Shape::Unknown();
}

void Export(KernelContext& ctx) {
  const Table table = InputTable(ctx);
  const DType key_dtype = ctx.Attr<DType>("Tkeys"), value_dtype = ctx.Attr<DType>("Tvalues");
  if (key_dtype != table.key_dtype() || value_dtype != table.value_dtype()) {
    throw ctx.Error("expected Tkeys ", table.key_dtype(), " and Tvalues ", table.value_dtype(),
                    ", as the table has, got ", key_dtype, " and ", value_dtype);
  }
  const auto [keys, values] = table.Export();
  ctx.SetOutput("keys", keys);
  ctx.SetOutput("values", values);
}

OpDef ExportOp() {
  return {
      .name = "LookupTableExport",
      .doc = "Copies out the contents of a table, row for row and in no particular order.",
      .outputs = {{"keys", "[size]; for a dense table, [buckets, K].", TypeAttr("Tkeys")},
                  {"values", "[size], then a value's shape; for a dense table, [buckets, V].", TypeAttr("Tvalues")}},
      .attrs = {KeyTypeAttr("Tkeys", /*inferred=*/false), ValueTypeAttr("Tvalues", /*inferred=*/false)},
      .shape = [](const ShapeContext& ctx) { return OutputShapes{ExportedKeysShape(ctx), Shape::Unknown()}; },
      .kernels = {{kAnyDType, Export}}};
}

void Import(KernelContext& ctx) { InputTable(ctx).Import(ctx.Input("keys"), ctx.Input("values")); }

OpDef ImportOp() {
  return {.name = "LookupTableImport",
          .doc =
              "Replaces the contents of a table. A dense table takes the form that it exports, and a `HashTable` is "
              "initialised.",
          .inputs = {KeysInput(), ValuesInput()},
          .attrs = InferredTypes(),
          .kernels = {{kAnyDType, Import}}};
}

}  // namespace

std::vector<OpDef> TableAccessOps() {
  std::vector<OpDef> all = OnTableInBothVersions({LookupOp(), InsertOp(), SizeOp(), ExportOp(), ImportOp()});
  all.push_back(OnTable(HandleVersion::kV2, RemoveOp()));
  all.push_back(OnResource(VocabularyLookupOp()));
  return all;
}

}  // namespace walnut::ops
