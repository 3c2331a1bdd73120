#include "graph/graph_data.h"

#include <limits>

#include "graph/executor.h"

namespace walnut::graph {

std::span<const Value> NodeData::OperandsOf(std::string_view input) const {
  const int index = InputIndex(def(), input);
  return std::span(operands).subspan(binding->first_operand[index], binding->Count(index));
}

std::optional<TableOfVectors> TrainableTable(Value value) {
  const NodeData& node = NodeOf(value);
  if (node.kind != NodeKind::kOperator ||
      (node.def().name != "MutableHashTableOfTensorsV2" && node.def().name != "MutableDenseHashTableV2")) {
    return std::nullopt;
  }
  const ShapeContext creator(node);
  const auto& shape = creator.Attr<Shape>("value_shape");
  const bool is_vector = shape.rank() == 1 && shape[0] > 0 && shape[0] <= std::numeric_limits<int32_t>::max();
  if (!is_vector || creator.Attr<DType>("value_dtype") != DType::kFloat32) return std::nullopt;
  return TableOfVectors{creator.Attr<DType>("key_dtype"), shape[0]};
}

GraphData::GraphData() : executor(std::make_unique<Executor>(*this)) {}

GraphData::~GraphData() = default;

void GraphData::CheckOwns(const NodeData& node) const {
  if (node.graph != this) throw InvalidArgument("the node {} belongs to another graph", Quoted(node.name));
}

std::string GraphData::FreeName(std::string name, std::string_view stem) {
  if (names.contains(name)) throw InvalidArgument("the graph already has a node named {}", Quoted(name));
  if (!name.empty()) return name;
  const auto taken = names.find(stem);
  if (taken == names.end()) return std::string(stem);
  for (int& suffix = taken->second;; ++suffix) {
    name = fmt::format("{}_{}", stem, suffix);
    if (!names.contains(name)) return name;
  }
}

const NodeData& GraphData::Append(std::unique_ptr<NodeData> node) {
  node->graph = this;
  node->position = static_cast<int>(nodes.size());
  node->first_slot = slots();
  names.emplace(node->name, 1);
  return *nodes.emplace_back(std::move(node));
}

void GraphData::AllOrNothing(FunctionRef<void()> add_nodes) {
  const size_t count = nodes.size();
  try {
    add_nodes();
  } catch (...) {
    executor = std::make_unique<Executor>(*this);
    for (; nodes.size() > count; nodes.pop_back()) names.erase(nodes.back()->name);
    for (auto& [name, suffix] : names) suffix = 1;
    throw;
  }
}

}  // namespace walnut::graph
