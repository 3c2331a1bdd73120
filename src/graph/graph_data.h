// What stands behind Graph, Node and Value.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/instance.h"
#include "walnut/graph.h"

namespace walnut::graph {

enum class NodeKind { kInput, kConstant, kVariable, kOperator };

struct OutputData {
  DType dtype;
  Shape shape;
  bool is_variable = false;    // Its storage is a variable's, whichever way a run goes.
  bool may_be_stored = false;  // Its storage may be a variable's or a constant's.
};

struct NodeData {
  // Both are for an operator.
  const OpDef& def() const { return instance->def(); }
  std::span<const Value> OperandsOf(std::string_view input) const;

  GraphData* graph = nullptr;
  int position = 0;    // Among the nodes; every operand comes from an earlier one.
  int first_slot = 0;  // The outputs of all nodes are numbered in one row of slots.
  NodeKind kind = NodeKind::kOperator;
  std::string name;
  std::vector<OutputData> outputs;

  // For a constant or a variable.
  std::optional<Tensor> tensor;

  // For an operator.
  std::unique_ptr<Instance> instance;
  std::optional<Binding> binding;
  std::vector<Value> operands;
};

class GraphAccess {
 public:
  static Value MakeValue(const NodeData& node, int output) { return {node, output}; }
  static Node MakeNode(const NodeData& node) { return Node(node); }
  static const NodeData& NodeOf(Value value) { return *value.node_; }
  static const NodeData& NodeOf(Node node) { return *node.data_; }
  static int OutputOf(Value value) { return value.output_; }
};

inline const NodeData& NodeOf(Value value) { return GraphAccess::NodeOf(value); }
inline int SlotOf(Value value) { return NodeOf(value).first_slot + GraphAccess::OutputOf(value); }
inline const OutputData& DataOf(Value value) { return NodeOf(value).outputs[GraphAccess::OutputOf(value)]; }

class Executor;

struct GraphData {
  GraphData();
  ~GraphData();

  int slots() const { return nodes.empty() ? 0 : nodes.back()->first_slot + std::ssize(nodes.back()->outputs); }

  // Throws InvalidArgument if the node is another graph's.
  void CheckOwns(const NodeData& node) const;

  // `name` if it is free, or for an empty one, a free variation of `stem`.
  std::string FreeName(std::string name, std::string_view stem);

  const NodeData& Append(std::unique_ptr<NodeData> node);

  // Calls `add_nodes`, and if that throws, removes those that it has added.
  void AllOrNothing(FunctionRef<void()> add_nodes);

  Graph* owner = nullptr;
  std::vector<std::unique_ptr<NodeData>> nodes;
  std::map<std::string, int, std::less<>> names;  // Each with the lowest suffix that may still be free.
  std::unique_ptr<Executor> executor;
};

}  // namespace walnut::graph
