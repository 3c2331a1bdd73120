// Files with valid checksums, whose nodes no graph could have written. tests/python tries the sound ones.

#include <gtest/gtest.h>
#include <sys/resource.h>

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

TEST(GraphFile, RefusesShapesOfManyAxes) {
  const Shape shape(std::vector<int64_t>(65, 1));
  EXPECT_TRUE(LoadFails(EncodeNodes({{.name = "x", .type = "int64", .shape = shape}}), "at most 64 axes"));
  Graph graph;
  graph.Apply("MutableHashTableOfTensorsV2", {},
              {{"key_dtype", DType::kInt64}, {"value_dtype", DType::kInt64}, {"value_shape", shape}});
  EXPECT_TRUE(test::Fails([&] { graph.ToBytes(); }, ErrorCode::kInvalidArgument, {"at most 64 axes"}));
}

// Returns a file with one dense table, whose saved state has four free buckets for keys of one element.
std::string FileOfDenseTable(int64_t key_length, int64_t initial_num_buckets) {
  const NodeRecord table = {.kind = NodeKind::kOperator,
                            .name = "t",
                            .type = "MutableDenseHashTableV2",
                            .attrs = {{"key_dtype", DType::kInt64},
                                      {"value_dtype", DType::kInt64},
                                      {"initial_num_buckets", initial_num_buckets}},
                            .operands = {{"empty_key", 0}}};
  const std::string nodes = EncodeNodes({{.kind = NodeKind::kConstant, .name = "key"}, table});
  TensorWriter writer(kGraphFormat);
  writer.file().Add<char>("nodes", nodes);
  writer.Add("constants/key", Tensor(DType::kInt64, {key_length}));
  writer.file().Set("resources/t", table.type);
  writer.Add("resources/t/keys", Tensor(DType::kInt64, {4, 1}));
  writer.Add("resources/t/values", Tensor(DType::kInt64, {4, 1}));
  writer.Add("resources/t/reserved_keys", Tensor(DType::kInt64, {1, 1}));
  return writer.file().ToBytes();
}

int64_t PeakKilobytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

TEST(GraphFile, ATableTakesNoMoreMemoryThanItsSavedState) {
  const std::string many_buckets = FileOfDenseTable(1, int64_t{1} << 25);  // Their export would take 537 MB.
  const int64_t before = PeakKilobytes();
  EXPECT_EQ(Graph::FromBytes(many_buckets).nodes().size(), 1U);
  EXPECT_LT(PeakKilobytes() - before, 100'000);
  EXPECT_TRUE(test::Fails([] { Graph::FromBytes(FileOfDenseTable(100, 4)); }, ErrorCode::kDataLoss, {"incomplete"}));
}

TEST(GraphFile, RefusesBytesOutsideTheSchema) {
  const std::string sound = EncodeNodes({{.name = "x", .type = "int64", .shape = {2, kUnknown}}});
  for (size_t size = 1; size < sound.size(); ++size) EXPECT_TRUE(LoadFails(sound.substr(0, size), "no graph"));
  EXPECT_TRUE(LoadFails("\x0A\x02\x08\x04", "kind 4"));
  EXPECT_TRUE(LoadFails("\x0A\x02\x78\x01", "field 15"));
  EXPECT_TRUE(LoadFails("\x0A\x02\x10\x01", "field 2"));  // A number stands where a name belongs.
  EXPECT_TRUE(LoadFails(EncodeNodes({{.name = "x", .operands = {{}}}}), "no input"));
  EXPECT_TRUE(LoadFails(EncodeNodes({{.type = "int64"}}) + "\xFF", "no name"));  // It stops at the first bad node.
}

}  // namespace
}  // namespace walnut::graph
