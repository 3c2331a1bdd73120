// Lists a graph's parts, and finds them by name.

#include <algorithm>

#include "graph/graph_data.h"

namespace walnut {
namespace {

std::vector<Value> ValuesOf(const graph::NodeData& node) {
  std::vector<Value> values;
  for (int output = 0; output < std::ssize(node.outputs); ++output) {
    if (!node.binding || node.binding->HasOutput(output)) values.push_back(graph::GraphAccess::MakeValue(node, output));
  }
  return values;
}

std::vector<Value> LeavesOfKind(const graph::GraphData& graph, graph::NodeKind kind) {
  std::vector<Value> leaves;
  for (const auto& node : graph.nodes) {
    if (node->kind == kind) leaves.push_back(graph::GraphAccess::MakeValue(*node, 0));
  }
  return leaves;
}

}  // namespace

std::vector<Argument<Value>> Node::inputs() const {
  std::vector<Argument<Value>> arguments;
  for (const InputDef& input : def().inputs) {
    const std::span<const Value> operands = data_->OperandsOf(input.name);
    if (!operands.empty()) arguments.emplace_back(input.name, std::vector(operands.begin(), operands.end()));
  }
  return arguments;
}

Attrs Node::attrs() const {
  Attrs attrs;
  for (size_t index = 0; index < def().attrs.size(); ++index) {
    attrs[def().attrs[index].name] = data_->binding->attrs[index];
  }
  return attrs;
}

std::vector<Value> Node::outputs() const { return ValuesOf(*data_); }

std::vector<Value> Graph::inputs() const { return LeavesOfKind(*data_, graph::NodeKind::kInput); }

std::vector<Value> Graph::constants() const { return LeavesOfKind(*data_, graph::NodeKind::kConstant); }

std::vector<Value> Graph::variables() const { return LeavesOfKind(*data_, graph::NodeKind::kVariable); }

std::vector<Node> Graph::nodes() const {
  std::vector<Node> nodes;
  for (const auto& node : data_->nodes) {
    if (node->kind == graph::NodeKind::kOperator) nodes.push_back(graph::GraphAccess::MakeNode(*node));
  }
  return nodes;
}

std::vector<Value> Graph::trainable() const {
  std::vector<Value> sources = variables();
  std::erase_if(sources, [](Value variable) { return !IsFloat(variable.dtype()); });
  for (const auto& node : data_->nodes) {
    if (node->kind != graph::NodeKind::kOperator || node->def().name != "EmbeddingLookup") continue;
    const Value table = node->OperandsOf("table_handle")[0];
    if (std::ranges::count(sources, table) == 0) sources.push_back(table);
  }
  return sources;
}

Value Graph::FindValue(std::string_view name) const {
  for (const auto& node : data_->nodes) {
    if (!name.starts_with(node->name)) continue;
    for (const Value value : ValuesOf(*node)) {
      if (value.name() == name) return value;
    }
  }
  throw NotFound("the graph has no value named {}; an output of a node that has several is named NODE:OUTPUT",
                 Quoted(name));
}

Node Graph::FindNode(std::string_view name) const {
  for (const auto& node : data_->nodes) {
    if (node->kind == graph::NodeKind::kOperator && node->name == name) return graph::GraphAccess::MakeNode(*node);
  }
  throw NotFound("the graph has no operator's node named {}", Quoted(name));
}

}  // namespace walnut
