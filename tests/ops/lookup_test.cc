// What the recorded cases cannot show: the lives of tables, shape rules and checkpoints.
#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "ops/harness/tensors.h"
#include "support/errors.h"
#include "walnut/op_def.h"
#include "walnut/table.h"

namespace walnut {
namespace {

using test::Fails, test::Identical;

constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;

Tensor Ints(std::initializer_list<int64_t> elements) { return Tensor::Vector(elements); }
Tensor Int(int64_t element) { return Tensor::Scalar(element); }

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

}  // namespace
}  // namespace walnut
