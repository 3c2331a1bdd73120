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
  bool is_variable = false;  // Its storage is a variable's, whichever way a run goes.
};

struct NodeData {
  const OpDef& def() const { return instance->def(); }  // For an operator.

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

inline int SlotOf(Value value) { return value.node().first_slot + value.output(); }

class Executor;

struct GraphData {
  GraphData();
  ~GraphData();

  int slots() const { return nodes.empty() ? 0 : nodes.back()->first_slot + std::ssize(nodes.back()->outputs); }

  // Throws InvalidArgument if the node is another graph's.
  void CheckOwns(const NodeData& node) const;

  // Removes all but the first `count` nodes, none of which may have run.
  void Truncate(size_t count);

  Graph* owner = nullptr;
  std::vector<std::unique_ptr<NodeData>> nodes;
  std::map<std::string, int, std::less<>> names;  // Each with the last suffix that was used to vary it.
  std::unique_ptr<Executor> executor;
};

}  // namespace walnut::graph
