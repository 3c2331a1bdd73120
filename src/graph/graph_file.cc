// A whole graph in one file: its nodes, its constants and its state. Loading replays the calls that built the graph, so
// a file can describe nothing that those calls would refuse.

#include <algorithm>
#include <utility>

#include "graph/checkpoint.h"
#include "graph/node_records.h"
#include "io/file_bytes.h"

namespace walnut {
namespace graph {
namespace {

constexpr const char* kNodesKey = "nodes";
constexpr int64_t kMaxSavedRank = 64;

std::string ConstantKey(std::string_view name) { return "constants/" + PercentEncoded(name); }

// Loading runs the nodes that make tables. This rule keeps it from running any other.
void RequireConstantOperands(const NodeData& node) {
  const auto is_constant = [](Value operand) { return NodeOf(operand).kind == NodeKind::kConstant; };
  if (node.def().resource && !std::ranges::all_of(node.operands, is_constant)) {
    throw InvalidArgument("in a saved graph, the inputs of the table {} must be constants", Quoted(node.name));
  }
}

// Nodes copy their operands' shapes. Without this rule, memory could grow with the square of a file's size.
void RequireLowRanks(const NodeData& node) {
  const auto check = [&](const Shape& shape) {
    if (shape.rank() <= kMaxSavedRank) return;
    throw InvalidArgument("in a saved graph, a shape has at most {} axes; one of {} has {}", kMaxSavedRank,
                          Quoted(node.name), shape.rank());
  };
  for (const OutputData& output : node.outputs) check(output.shape);
  if (!node.binding) return;
  for (const AttrValue& attr : node.binding->attrs) {
    if (const auto* shape = std::get_if<Shape>(&attr)) check(*shape);
  }
}

NodeRecord RecordOf(const NodeData& node) {
  RequireLowRanks(node);
  NodeRecord record = {.kind = node.kind, .name = node.name};
  if (node.kind == NodeKind::kInput) {
    record.type = Name(node.outputs[0].dtype);
    record.shape = node.outputs[0].shape;
  }
  if (node.tensor) record.lod = node.tensor->lod();
  if (node.kind != NodeKind::kOperator) return record;

  RequireConstantOperands(node);
  record.type = node.def().name;
  record.attrs = GraphAccess::MakeNode(node).attrs();
  for (const InputDef& input : node.def().inputs) {
    for (const Value operand : node.OperandsOf(input.name)) {
      const NodeData& producer = NodeOf(operand);
      const bool is_leaf = producer.kind != NodeKind::kOperator;
      record.operands.push_back({input.name, static_cast<uint64_t>(producer.position),
                                 is_leaf ? "" : producer.def().outputs[GraphAccess::OutputOf(operand)].name});
    }
  }
  return record;
}

// Calls `use` with a writer that holds the whole graph.
void WriteGraph(Graph& graph, FunctionRef<void(const io::SafetensorsWriter&)> use) {
  TensorWriter writer(kGraphFormat);
  std::vector<NodeRecord> records;
  for (const auto& node : GraphAccess::DataOf(graph).nodes) {
    records.push_back(RecordOf(*node));
    if (node->kind == NodeKind::kConstant) writer.Add(ConstantKey(node->name), *node->tensor);
  }
  const std::string nodes = EncodeNodes(records);
  writer.file().Add<char>(kNodesKey, nodes);
  WriteState(graph, writer);
  use(writer.file());
}

Value OperandOf(const OperandRecord& operand, const GraphData& graph) {
  if (operand.node >= graph.nodes.size()) throw InvalidArgument("{} comes from no earlier node", Quoted(operand.input));
  const NodeData& producer = *graph.nodes[operand.node];
  if (producer.kind != NodeKind::kOperator) return GraphAccess::MakeValue(producer, 0);
  return GraphAccess::MakeNode(producer)[operand.output];
}

void ReplayOperator(const NodeRecord& record, Graph& graph) {
  std::vector<Argument<Value>> inputs;
  for (const OperandRecord& operand : record.operands) {
    if (inputs.empty() || inputs.back().name != operand.input) inputs.emplace_back(operand.input, std::vector<Value>());
    inputs.back().items.push_back(OperandOf(operand, GraphAccess::DataOf(graph)));
  }
  RequireConstantOperands(GraphAccess::NodeOf(graph.Apply(record.type, inputs, record.attrs, record.name)));
}

void Replay(const NodeRecord& record, const io::SafetensorsReader& file, Graph& graph) {
  const auto stored = [&](const std::string& key) {
    Tensor tensor = ReadTensor(file, key);
    tensor.set_lod(record.lod);
    return tensor;
  };
  if (record.name.empty()) throw InvalidArgument("a node has no name");
  switch (record.kind) {
    case NodeKind::kInput:
      graph.Input(record.name, ParseDType(record.type), record.shape);
      break;
    case NodeKind::kConstant:
      graph.Constant(stored(ConstantKey(record.name)), record.name);
      break;
    case NodeKind::kVariable:
      graph.Variable(record.name, stored(VariableKey(record.name)));
      break;
    case NodeKind::kOperator:
      ReplayOperator(record, graph);
  }
  RequireLowRanks(*GraphAccess::DataOf(graph).nodes.back());
}

Graph ReadGraph(SharedArray<char> bytes, const std::string& source) {
  const io::SafetensorsReader file(std::move(bytes), kGraphFormat, source);
  Graph graph;
  try {
    DecodeNodes(file.Find(kNodesKey).bytes, [&](const NodeRecord& record) { Replay(record, file, graph); });
    LoadResources(graph, file, source);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidArgument) throw;
    throw file.Damaged(fmt::format("its nodes make no graph: {}", error.what()));
  }
  return graph;
}

}  // namespace
}  // namespace graph

void Graph::SaveWhole(const std::filesystem::path& file) {
  graph::WriteGraph(*this, [&](const io::SafetensorsWriter& writer) { writer.Save(file); });
}

std::string Graph::ToBytes() {
  std::string bytes;
  graph::WriteGraph(*this, [&](const io::SafetensorsWriter& writer) { bytes = writer.ToBytes(); });
  return bytes;
}

Graph Graph::Load(const std::filesystem::path& file) {
  if (io::HasFormat(file, graph::kCheckpointFormat)) {
    throw FailedPrecondition("{} is a checkpoint, which has no nodes; build the graph and restore it, or save it whole",
                             Quoted(file.string()));
  }
  return graph::ReadGraph(io::CopyOfFile(file), file.string());
}

Graph Graph::FromBytes(std::string_view bytes) {
  return graph::ReadGraph(SharedArray(Buffer<char>(bytes.begin(), bytes.end())), "the given bytes");
}

}  // namespace walnut
