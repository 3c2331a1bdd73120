// The operators that make a table, or find the one that has their name already.
#include <memory>
#include <string>
#include <utility>

#include "core/errors.h"
#include "ops/lookup/handle.h"
#include "ops/lookup/lookup.h"
#include "tables/basic_table.h"
#include "tables/containers.h"
#include "tables/dense_table.h"

namespace walnut::ops {
namespace {

// The name of an operator instance's table. A private name ends with the instance.
class TableName {
 public:
  explicit TableName(const OpContext& ctx) {
    const auto& container = ctx.Attr<std::string>("container");
    if (const auto& name = ctx.Attr<std::string>("shared_name"); !name.empty()) {
      handle_ = tables::SharedHandle(container, name);
    } else if (ctx.Attr<bool>("use_node_name_sharing")) {
      handle_ = tables::NodeHandle(container, ctx.node_name());
    } else {
      handle_ = tables::PrivateHandle(container);
      is_private_ = true;
    }
  }
  TableName(const TableName&) = delete;
  TableName& operator=(const TableName&) = delete;
  ~TableName() {
    if (is_private_) tables::Unregister(handle_);
  }

  const ResourceHandle& handle() const { return handle_; }

 private:
  ResourceHandle handle_;
  bool is_private_ = false;
};

class TableResource final : public Resource {
 public:
  explicit TableResource(Table table) : table_(std::move(table)) {}

  NamedTensors Save() const override {
    const tables::BasicTable& table = tables::BasicTable::Of(table_);
    const auto lock = table.LockToRead();
    const auto [keys, values] = table.Snapshot();
    NamedTensors state = {{"keys", keys}, {"values", values}};
    if (dense() != nullptr) state.emplace("reserved_keys", dense()->ReservedKeys());
    return state;
  }

  void Restore(const NamedTensors& state) override {
    if (!state.contains("keys") || !state.contains("values")) {
      throw InvalidArgument("expected a table's saved keys and values");
    }
    if (dense() != nullptr) {
      if (!state.contains("reserved_keys")) throw InvalidArgument("expected a saved dense table, got another kind");
      dense()->CheckReservedKeys(state.at("reserved_keys"));
    }
    tables::BasicTable& table = tables::BasicTable::Of(table_);
    const auto lock = table.LockToWrite();
    table.Restore(state.at("keys"), state.at("values"));
  }

 private:
  const tables::DenseTable* dense() const {
    return dynamic_cast<const tables::DenseTable*>(&tables::BasicTable::Of(table_));
  }

  Table table_;
};

DType KeyType(const OpContext& ctx) { return ctx.Attr<DType>("key_dtype"); }
DType ValueType(const OpContext& ctx) { return ctx.Attr<DType>("value_dtype"); }

// Completes a definition with all that the creators have in common.
OpDef Creator(HandleVersion version, Table (*make)(const KernelContext&), OpDef def) {
  def.name = VersionedName(version, def.name);
  def.outputs = {{"table_handle", HandleDoc(version), HandleType(version)}};
  def.attrs.insert(
      def.attrs.begin(),
      {KeyTypeAttr("key_dtype", /*inferred=*/false),
       ValueTypeAttr("value_dtype", /*inferred=*/false),
       {"container", "Where the table's name is kept. Empty means `localhost`.", AttrType::kString, std::string()},
       {"shared_name", "Operators that give one name get one table.", AttrType::kString, std::string()},
       {"use_node_name_sharing", "Without a `shared_name`, share by the node's name. Otherwise the table is private.",
        AttrType::kBool, false}});
  def.stateful = true;
  def.shape = [version](const ShapeContext&) { return HandleShape(version); };
  const auto create = [version, make](KernelContext& ctx) {
    const ResourceHandle& handle = ctx.State<TableName>([&] { return TableName(ctx); }).handle();
    ctx.SetOutput("table_handle", HandleTensor(version, handle));
    tables::FindOrCreate(handle, KeyType(ctx), ValueType(ctx), [&] { return make(ctx); });
  };
  def.kernels = {{kAnyDType, create}};
  def.resource = [](const Tensor& handle) { return std::make_shared<TableResource>(TableOf(handle)); };
  return def;
}

Table MakeStatic(const KernelContext& ctx) { return Table::Static(KeyType(ctx), ValueType(ctx)); }

Table MakeMutable(const KernelContext& ctx) { return Table::Mutable(KeyType(ctx), ValueType(ctx)); }

Table MakeOfTensors(const KernelContext& ctx) {
  const auto& value_shape = ctx.Attr<Shape>("value_shape");
  if (value_shape.rank() != 1) throw ctx.Error("expected value_shape to have rank 1, got ", value_shape);
  return Table::Mutable(KeyType(ctx), ValueType(ctx), value_shape);
}

template <HandleVersion kVersion>
Table MakeDense(const KernelContext& ctx) {
  DenseTableOptions options{.value_shape = ctx.Attr<Shape>("value_shape"),
                            .initial_num_buckets = ctx.Attr<int64_t>("initial_num_buckets"),
                            .max_load_factor = static_cast<float>(ctx.Attr<double>("max_load_factor"))};
  if (kVersion == HandleVersion::kV2 && ctx.Has("deleted_key")) options.deleted_key = ctx.Input("deleted_key");
  return Table::Dense(ctx.Input("empty_key"), ValueType(ctx), options);
}

OpDef HashTableOp(HandleVersion version) {
  return Creator(version, MakeStatic,
                 {.name = "HashTable", .doc = "Makes a table of scalars that is filled once and then read-only."});
}

OpDef MutableHashTableOp(HandleVersion version) {
  return Creator(version, MakeMutable, {.name = "MutableHashTable", .doc = "Makes a mutable table of scalars."});
}

OpDef MutableHashTableOfTensorsOp(HandleVersion version) {
  return Creator(version, MakeOfTensors,
                 {.name = "MutableHashTableOfTensors",
                  .doc = "Makes a mutable table whose values are vectors.",
                  .attrs = {{"value_shape", "The shape of a value, [V].", AttrType::kShape, Shape()}}});
}

OpDef MutableDenseHashTableOp(HandleVersion version) {
  OpDef def{.name = "MutableDenseHashTable",
            .doc =
                "Makes a mutable table whose keys and values may be vectors. It takes batches of one dimension, and "
                "exports a row for each of its buckets.",
            .inputs = {{"empty_key", "A reserved key that marks free buckets, [] or [K].", TypeAttr("key_dtype")}},
            .attrs = {{"value_shape", "The shape of a value, [] or [V].", AttrType::kShape, Shape()},
                      {"initial_num_buckets", "A power of two, at least 4.", AttrType::kInt,
                       DenseTableOptions().initial_num_buckets},
                      {"max_load_factor", "The share of the buckets that may fill, strictly between 0 and 1.",
                       AttrType::kFloat, 0.8}}};
  if (version == HandleVersion::kV1) return Creator(version, MakeDense<HandleVersion::kV1>, std::move(def));
  def.inputs.push_back({"deleted_key", "A second reserved key, shaped like `empty_key`. Removal needs it.",
                        TypeAttr("key_dtype"), Arity::kOptional});
  return Creator(version, MakeDense<HandleVersion::kV2>, std::move(def));
}

}  // namespace

std::vector<OpDef> TableCreatorOps() {
  std::vector<OpDef> all;
  for (const auto define : {HashTableOp, MutableHashTableOp, MutableHashTableOfTensorsOp, MutableDenseHashTableOp}) {
    for (const HandleVersion version : {HandleVersion::kV1, HandleVersion::kV2}) all.push_back(define(version));
  }
  return all;
}

}  // namespace walnut::ops
