// What the recorded cases cannot show: the lives of tables, shape rules and checkpoints.
#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "ops/harness/tensors.h"
#include "support/errors.h"
#include "support/files.h"
#include "tables/elements.h"
#include "tables/vectors.h"
#include "walnut/graph.h"
#include "walnut/op_def.h"
#include "walnut/table.h"

namespace walnut {
namespace {

using test::Fails, test::Identical, test::Int, test::Ints;
using test::kInvalid;

Attrs IntTable(Attrs more = {}) {
  more.insert({{"key_dtype", DType::kInt64}, {"value_dtype", DType::kInt64}});
  return more;
}

int64_t SizeOf(const Tensor& handle) {
  return Operator("LookupTableSizeV2")({{"table_handle", handle}}).at("size").Item<int64_t>();
}

void Write(std::string_view op, const Tensor& handle, const Tensor& keys, const Tensor& values) {
  Operator{op}({{"table_handle", handle}, {"keys", keys}, {"values", values}});
}

// A vector of one element that is not zero.
Tensor One(DType dtype) {
  return tables::WithElementType(dtype, []<typename T>(std::type_identity<T>) {
    if constexpr (std::is_same_v<T, std::string>) {
      return test::Strings({"1"});
    } else {
      return Tensor::Vector<T>({T{1}});
    }
  });
}

class LookupTest : public testing::Test {
 protected:
  ~LookupTest() override { ClearAllContainers(); }
};

TEST_F(LookupTest, APrivateTableLivesAsLongAsItsOperator) {
  std::optional<Operator> creator(std::in_place, "MutableHashTableV2", IntTable());
  const Tensor handle = (*creator)().at("table_handle");
  Write("LookupTableInsertV2", handle, Int(1), Int(2));
  EXPECT_EQ(SizeOf((*creator)().at("table_handle")), 1);
  creator.reset();
  EXPECT_TRUE(Fails([&] { SizeOf(handle); }, ErrorCode::kNotFound, {"LookupTableSizeV2"}));
}

TEST_F(LookupTest, ASharedTableLivesUntilItsContainerIsCleared) {
  const Attrs attrs = IntTable({{"shared_name", std::string("t")}, {"container", std::string("box")}});
  const Tensor handle = Operator("MutableHashTableV2", attrs)().at("table_handle");
  FindTable("t", "box").Insert(Int(1), Int(2));
  EXPECT_EQ(SizeOf(handle), 1);

  const Operator newcomer("MutableHashTableOfTensorsV2", attrs);  // Its missing value_shape is ignored.
  EXPECT_EQ(SizeOf(newcomer().at("table_handle")), 1);
  ClearContainer("box");
  EXPECT_TRUE(Fails([&] { SizeOf(handle); }, ErrorCode::kNotFound));
  EXPECT_TRUE(Fails([&] { newcomer(); }, kInvalid, {"value_shape"}));
  EXPECT_TRUE(Fails([&] { SizeOf(handle); }, ErrorCode::kNotFound));
}

TEST_F(LookupTest, ACreatorMakesANewTableAfterAClear) {
  const Operator creator("MutableHashTableV2", IntTable());
  Write("LookupTableInsertV2", creator().at("table_handle"), Int(1), Int(2));
  ClearAllContainers();
  EXPECT_EQ(SizeOf(creator().at("table_handle")), 0);
}

TEST_F(LookupTest, ImportOfScalarsFollowsTheOrdinaryShapeRules) {
  const Operator creator("MutableHashTableV2", IntTable());
  const Tensor handle = creator().at("table_handle");
  Write("LookupTableImportV2", handle, Int(1), Int(2));
  EXPECT_TRUE(Fails([&] { Write("LookupTableImportV2", handle, Ints({1, 2}), Int(2)); }, kInvalid, {"[2]", "[]"}));
  EXPECT_EQ(SizeOf(handle), 1);
}

TEST_F(LookupTest, ExportChecksItsDTypesBeforeTheTablesState) {
  const Operator creator("HashTableV2", IntTable());
  for (const auto& [key, value] : {std::pair(DType::kString, DType::kInt64), std::pair(DType::kInt64, DType::kBool)}) {
    const Operator exporter("LookupTableExportV2", {{"Tkeys", key}, {"Tvalues", value}});
    EXPECT_TRUE(Fails([&] { exporter({{"table_handle", creator().at("table_handle")}}); }, kInvalid, {"Tkeys int64"}));
  }
}

TEST_F(LookupTest, RestoringReplacesEvenAStaticTable) {
  const Operator creator("HashTableV2", IntTable());
  const Tensor handle = creator().at("table_handle");
  const std::shared_ptr<Resource> resource = creator.def().resource(handle);
  const NamedTensors uninitialised = resource->Save();
  Write("InitializeTableV2", handle, Ints({1}), Ints({10}));
  const NamedTensors first = resource->Save();

  resource->Restore(uninitialised);
  Write("InitializeTableV2", handle, Ints({2, 3}), Ints({20, 30}));
  EXPECT_TRUE(Fails([&] { resource->Restore({}); }, kInvalid));
  const Tensor buckets = Ints({1, 0, 0, 0}).Reshaped({4, 1});
  EXPECT_TRUE(Fails([&] { resource->Restore({{"keys", buckets}, {"values", buckets}}); }, kInvalid, {"[4,1]"}));
  EXPECT_EQ(SizeOf(handle), 2);

  resource->Restore(first);
  EXPECT_TRUE(Identical(resource->Save().at("values"), Ints({10})));
}

TEST_F(LookupTest, EveryPairOfDTypesWorksInEveryKindAndVersion) {
  for (const DType key : {DType::kInt32, DType::kInt64, DType::kString}) {
    for (const DType value :
         {DType::kBool, DType::kInt32, DType::kInt64, DType::kFloat32, DType::kFloat64, DType::kString}) {
      for (const std::string kind : {"HashTable", "MutableHashTable", "MutableDenseHashTable"}) {
        for (const std::string version : {"", "V2"}) {
          SCOPED_TRACE(testing::Message() << kind << version << ' ' << Name(key) << ' ' << Name(value));
          const Operator creator(kind + version, {{"key_dtype", key}, {"value_dtype", value}});
          const bool is_dense = kind == "MutableDenseHashTable";
          const Tensor handle = (is_dense ? creator({{"empty_key", Tensor(key, {})}}) : creator()).at("table_handle");
          const Tensor keys = One(key), values = One(value);
          Write((kind == "HashTable" ? "InitializeTable" : "LookupTableInsert") + version, handle, keys, values);
          const NamedTensors found = Operator("LookupTableFind" + version)(
              {{"table_handle", handle}, {"keys", keys}, {"default_value", Tensor(value, {})}});
          EXPECT_TRUE(Identical(found.at("values"), values));
        }
      }
    }
  }
}

TEST_F(LookupTest, ShapeInferenceReportsWhatTheGraphShows) {
  Graph graph;
  const auto exported = [&](const Value& handle) {
    const Attrs dtypes = {{"Tkeys", DType::kInt64}, {"Tvalues", DType::kInt64}};
    const Node node = graph.Apply("LookupTableExportV2", {{"table_handle", handle}}, dtypes);
    EXPECT_FALSE(node["values"].shape().has_rank());
    return node["keys"].shape();
  };
  const auto dense = [&](const Tensor& empty_key) {
    return graph.Apply("MutableDenseHashTableV2", {{"empty_key", graph.Constant(empty_key)}}, IntTable());
  };
  const Value table = graph.Apply("MutableHashTableV2", {}, IntTable());
  EXPECT_EQ(table.shape(), Shape());
  EXPECT_EQ(Value(graph.Apply("HashTable", {}, IntTable())).shape(), Shape{2});
  EXPECT_EQ(exported(table), Shape{kUnknown});
  EXPECT_EQ(exported(dense(Int(0))), Shape({kUnknown, 1}));
  EXPECT_EQ(exported(dense(Ints({0, 0, 0}))), Shape({kUnknown, 3}));
  EXPECT_FALSE(exported(graph.Input("fed", DType::kResource, {})).has_rank());
  EXPECT_EQ(Value(graph.Apply("LookupTableSizeV2", {{"table_handle", table}})).shape(), Shape());

  const Value keys = graph.Constant(Ints({1, 2}));
  const Value found =
      graph.Apply("LookupTableFindV2", {{"table_handle", table}, {"keys", keys}, {"default_value", keys}});
  EXPECT_FALSE(found.shape().has_rank());
}

TEST_F(LookupTest, ShapeInferenceRefusesWhatCannotRun) {
  Graph graph;
  const Value table = graph.Apply("HashTableV2", {}, IntTable());
  const auto ints = [&](const Shape& shape) { return graph.Constant(Tensor(DType::kInt64, shape)); };
  const Value strings = graph.Constant(test::Strings({"a", "b", "c"}));
  const auto refuses = [&](std::string_view op, const std::vector<Argument<Value>>& inputs, const Attrs& attrs = {}) {
    return Fails([&] { graph.Apply(op, inputs, attrs); }, kInvalid, {op});
  };
  EXPECT_TRUE(refuses("LookupTableSize", {{"table_handle", strings}}));
  EXPECT_TRUE(refuses("LookupTableSizeV2", {{"table_handle", graph.Input("two", DType::kResource, {2})}}));
  EXPECT_TRUE(refuses("InitializeTableV2", {{"table_handle", table}, {"keys", ints({2})}, {"values", ints({3})}}));
  EXPECT_TRUE(refuses("InitializeTableV2", {{"table_handle", table}, {"keys", ints({})}, {"values", ints({})}}));
  EXPECT_TRUE(
      refuses("LookupTableFindV2", {{"table_handle", table}, {"keys", ints({})}, {"default_value", ints({2, 2})}}));
  EXPECT_TRUE(refuses("InitializeTableFromTextFileV2", {{"table_handle", table}, {"filename", strings}},
                      {{"key_index", int64_t{0}}, {"value_index", int64_t{1}}}));
}

TEST_F(LookupTest, ACheckpointKeepsADenseTablesBuckets) {
  const test::TempFolder folder;
  Graph graph;
  const Value table = graph.Apply("MutableDenseHashTableV2", {{"empty_key", graph.Constant(Int(0))}},
                                  IntTable({{"initial_num_buckets", int64_t{4}}, {"shared_name", std::string("t")}}));
  graph.Run({}, {table});
  FindTable("t").Insert(Ints({1, 2, 3, 4}), Ints({10, 20, 30, 40}));
  graph.Save(folder / "checkpoint");
  ClearAllContainers();
  graph.Restore(folder / "checkpoint");
  EXPECT_TRUE(Identical(FindTable("t").Find(Ints({4, 5}), Int(-1)), Ints({40, -1})));
  EXPECT_EQ(FindTable("t").Export().keys.shape(), Shape({8, 1}));
}

}  // namespace
}  // namespace walnut
