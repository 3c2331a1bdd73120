// An input is tried twice: as a graph's file, and as the nodes of a sound file that is then sealed with valid
// checksums, which exercises all that lies behind them. Whatever loads must save and load again, and each of its nodes
// must run or throw an Error.
#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "fuzzing.h"
#include "graph/checkpoint.h"
#include "graph/node_records.h"
#include "walnut/runtime.h"
#include "walnut/table.h"
#include "walnut/training.h"

namespace walnut::fuzz {
namespace {

constexpr int64_t kMaxSize = 64;  // Larger sizes only take time and memory.
constexpr size_t kMaxNodes = 64;

// Holds the tensors and the table that fuzzed nodes can name.
io::SafetensorsReader SoundFile() {
  Graph graph;
  graph.Variable("w", Tensor::Of<float>({2, 2}, {1, 2, 3, 4}));
  graph.Variable("t/steps", Tensor::Scalar<int64_t>(0));
  graph.Constant(Tensor::Scalar(0.5F), "rate");
  graph.Constant(Tensor::Vector<int64_t>({1, 0}), "rows");
  const Value keys = graph.Constant(Tensor::Vector<std::string>({"oak", "elm"}), "keys");
  const Value table = EmbeddingTable(graph, "t", DType::kString, 2);
  EmbeddingTable(graph, "t/moments", DType::kString, 4);
  graph.Run({}, {},
            {graph.Apply("LookupTableInsertV2",
                         {{"table_handle", table}, {"keys", keys}, {"values", graph.FindValue("w")}})});
  const std::string bytes = graph.ToBytes();
  return {SharedArray(Buffer<char>(bytes.begin(), bytes.end())), graph::kGraphFormat, "a sound graph"};
}

std::string SealedWith(std::string_view nodes) {
  static const io::SafetensorsReader sound = SoundFile();
  io::SafetensorsWriter file(graph::kGraphFormat);
  for (const auto& [key, value] : sound.metadata()) {
    if (key.starts_with("resources/")) file.Set(key, value);
  }
  for (const auto& [name, tensor] : sound.tensors()) {
    if (name != "nodes") file.Add(name, tensor);
  }
  file.Add<char>("nodes", nodes);
  return file.ToBytes();
}

bool IsSmall(const Shape& shape) {
  return shape.rank() <= 3 && std::ranges::all_of(shape.sizes(), [](int64_t size) { return size <= kMaxSize; });
}

// Also leaves out the operators that would open a file.
bool IsWorthLoading(const graph::NodeRecord& node) {
  const auto is_small = [](const Attrs::value_type& attr) {
    if (const auto* shape = std::get_if<Shape>(&attr.second)) return IsSmall(*shape);
    const auto* number = std::get_if<int64_t>(&attr.second);
    return number == nullptr || *number <= kMaxSize || attr.first == "seed";
  };
  return IsSmall(node.shape) && std::ranges::all_of(node.attrs, is_small) &&
         !node.type.starts_with("InitializeTableFromTextFile");
}

void OrError(FunctionRef<void()> call) {
  try {
    call();
  } catch (const Error& error) {
    Require(*error.what() != '\0');
  }
}

Tensor ZerosFor(Value input) {
  std::vector<int64_t> sizes(input.shape().sizes().begin(), input.shape().sizes().end());
  std::ranges::replace(sizes, kUnknown, int64_t{2});
  Tensor zeros(input.dtype(), Shape(sizes));
  if (!sizes.empty()) zeros.set_lod({{0, sizes[0]}});
  return zeros;
}

void Exercise(Graph graph) {
  Require(Graph::FromBytes(graph.ToBytes()).ToDot() == graph.ToDot());
  std::vector<Feed> feeds;
  for (const Value input : graph.inputs()) feeds.push_back({input, ZerosFor(input)});
  for (const Node node : graph.nodes()) OrError([&] { graph.Run(feeds, node.outputs(), {node}); });
}

void TryAsNodes(std::string_view bytes) {
  std::vector<graph::NodeRecord> nodes;
  graph::DecodeNodes(bytes, [&](const graph::NodeRecord& node) { nodes.push_back(node); });
  if (nodes.size() > kMaxNodes || !std::ranges::all_of(nodes, IsWorthLoading)) return;
  Exercise(Graph::FromBytes(SealedWith(bytes)));
}

}  // namespace
}  // namespace walnut::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const walnut::RunScope scope({.threads = 1});
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  walnut::fuzz::OrError([&] { walnut::fuzz::Exercise(walnut::Graph::FromBytes(bytes)); });
  walnut::fuzz::OrError([&] { walnut::fuzz::TryAsNodes(bytes); });
  walnut::ClearAllContainers();
  return 0;
}
