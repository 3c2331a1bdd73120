// Files with valid checksums, whose nodes no graph could have written. tests/python tries the sound ones.

#include <gtest/gtest.h>

#include "graph/checkpoint.h"
#include "graph/node_records.h"
#include "support/errors.h"

namespace walnut::graph {
namespace {

testing::AssertionResult LoadFails(std::string_view nodes, std::string_view phrase,
                                   ErrorCode code = ErrorCode::kDataLoss) {
  TensorWriter writer(kGraphFormat);
  writer.file().Add<char>("nodes", nodes);
  writer.Add("constants/c", Tensor(DType::kFloat32, {2}));
  return test::Fails([&] { Graph::FromBytes(writer.file().ToBytes()); }, code, {phrase});
}

TEST(GraphFile, RefusesNodesThatMakeNoGraph) {
  const NodeRecord x = {.name = "x", .type = "int64"};
  const auto relu = [](uint64_t node, std::string type = "Relu") {
    return NodeRecord{.kind = NodeKind::kOperator, .name = "y", .type = std::move(type), .operands = {{"x", node}}};
  };
  EXPECT_TRUE(LoadFails(EncodeNodes({x, relu(1)}), "no earlier node"));
  EXPECT_TRUE(LoadFails(EncodeNodes({x, relu(0)}), "int64"));
  EXPECT_TRUE(LoadFails(EncodeNodes({x, relu(0, "Stranger")}), "Stranger", ErrorCode::kNotFound));
  EXPECT_TRUE(LoadFails(EncodeNodes({x, x}), "already has"));
  EXPECT_TRUE(LoadFails(EncodeNodes({{.type = "int64"}}), "no name"));
  EXPECT_TRUE(LoadFails(EncodeNodes({{.kind = NodeKind::kConstant, .name = "c", .lod = {{0, 3}}}}), "LoD"));
  EXPECT_TRUE(LoadFails(EncodeNodes({{.kind = NodeKind::kVariable, .name = "c"}}), "variables/c"));

  const NodeRecord table = {.kind = NodeKind::kOperator,
                            .name = "t",
                            .type = "MutableDenseHashTableV2",
                            .attrs = {{"key_dtype", DType::kInt64}, {"value_dtype", DType::kInt64}},
                            .operands = {{"empty_key", 0}}};
  EXPECT_TRUE(LoadFails(EncodeNodes({x, table}), "must be constants"));
}

TEST(GraphFile, RefusesBytesOutsideTheSchema) {
  const std::string sound = EncodeNodes({{.name = "x", .type = "int64", .shape = {2, kUnknown}}});
  for (size_t size = 1; size < sound.size(); ++size) EXPECT_TRUE(LoadFails(sound.substr(0, size), "no graph"));
  EXPECT_TRUE(LoadFails("\x0A\x02\x08\x04", "kind 4"));
  EXPECT_TRUE(LoadFails("\x0A\x02\x78\x01", "field 15"));
  EXPECT_TRUE(LoadFails("\x0A\x02\x10\x01", "field 2"));  // A number stands where a name belongs.
}

}  // namespace
}  // namespace walnut::graph
