// The private data behind Graph, Node and Value.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/instance.h"
#include "walnut/graph.h"

namespace walnut::graph {

// Saved graphs hold these as numbers.
enum class NodeKind { kInput, kConstant, kVariable, kOperator };

struct OutputData {
  DType dtype;
  Shape shape;
  bool is_variable = false;    // True if its storage is a variable's in every run.
  bool may_be_stored = false;  // True if its storage may be a variable's or a constant's.
};

struct NodeData {
  // These two methods require an operator node.
  const OpDef& def() const { return instance->def(); }
  std::span<const Value> OperandsOf(std::string_view input) const;

  GraphData* graph = nullptr;
  int position = 0;    // The node's index in the graph. Every operand comes from an earlier node.
  int first_slot = 0;  // The slot of its first output. Slots number the outputs of all nodes consecutively.
  NodeKind kind = NodeKind::kOperator;
  std::string name;
  std::vector<OutputData> outputs;

  // This is set only for a constant or a variable.
  std::optional<Tensor> tensor;

  // These are set only for an operator.
  std::unique_ptr<Instance> instance;
  std::optional<Binding> binding;
  std::vector<Value> operands;
};

// Gives the graph's implementation access to the private members of Graph, Node and Value.
class GraphAccess {
 public:
  static Value MakeValue(const NodeData& node, int output) { return {node, output}; }
  static Node MakeNode(const NodeData& node) { return Node(node); }
  static const NodeData& NodeOf(Value value) { return *value.node_; }
  static const NodeData& NodeOf(Node node) { return *node.data_; }
  static GraphData& DataOf(const Graph& graph) { return *graph.data_; }
  static int OutputOf(Value value) { return value.output_; }
};

inline const NodeData& NodeOf(Value value) { return GraphAccess::NodeOf(value); }
inline int SlotOf(Value value) { return NodeOf(value).first_slot + GraphAccess::OutputOf(value); }
inline const OutputData& DataOf(Value value) { return NodeOf(value).outputs[GraphAccess::OutputOf(value)]; }

struct TableOfVectors {
  DType key_dtype;
  int64_t length;
};

// Describes the table if `value` is the V2 handle from a node that makes a table of float32 vectors.
std::optional<TableOfVectors> TrainableTable(Value value);

class Executor;

struct GraphData {
  GraphData();
  ~GraphData();

  int slots() const { return nodes.empty() ? 0 : nodes.back()->first_slot + std::ssize(nodes.back()->outputs); }

  // Throws InvalidArgument if the node belongs to another graph.
  void CheckOwns(const NodeData& node) const;

  // Returns `name`, or throws InvalidArgument if it is taken. For an empty name, returns `stem`, with a numeric suffix
  // if that is needed to make it unique.
  std::string FreeName(std::string name, std::string_view stem);

  const NodeData& Append(std::unique_ptr<NodeData> node);

  // Calls `add_nodes`. If that throws, removes the nodes that it added, and rethrows.
  void AllOrNothing(FunctionRef<void()> add_nodes);

  Graph* owner = nullptr;
  std::vector<std::unique_ptr<NodeData>> nodes;
  std::map<std::string, int, std::less<>> names;  // Maps each name to its lowest numeric suffix that may be free.
  std::unique_ptr<Executor> executor;
};

}  // namespace walnut::graph
