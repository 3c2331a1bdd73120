// Walks a graph and hands each node to its operator's mapping.

#include <ranges>

#include "ops/onnx/translation.h"
#include "walnut/onnx.h"

namespace walnut {
namespace ops::onnx {
namespace {

using NamedValues = std::vector<std::pair<std::string, Value>>;

Mappings AllMappings() {
  Mappings all = TensorMappings();
  all.merge(LayerMappings());
  all.merge(PoolingMappings());
  all.merge(RnnMappings());
  all.merge(TableMappings());
  return all;
}

// Marks the nodes that the outputs need, by position. A table's contents are written instead of the node that makes it.
std::vector<bool> NeededNodes(const graph::GraphData& graph, const NamedValues& outputs) {
  std::vector<bool> needed(graph.nodes.size());
  for (const auto& [name, value] : outputs) {
    graph.CheckOwns(graph::NodeOf(value));
    if (name.empty()) throw InvalidArgument("the output {} needs a name", Quoted(value.name()));
    needed[graph::NodeOf(value).position] = true;
  }
  for (const auto& node : std::views::reverse(graph.nodes)) {
    if (!needed[node->position] || node->kind != graph::NodeKind::kOperator) continue;
    for (const auto& [input, operands] : graph::GraphAccess::MakeNode(*node).inputs()) {
      if (input == "table_handle") continue;
      for (const Value operand : operands) needed[graph::NodeOf(operand).position] = true;
    }
  }
  return needed;
}

Translated TranslateLeaf(const graph::NodeData& node, Builder& onnx) {
  const graph::OutputData& output = node.outputs[0];
  if (node.tensor) {
    return {onnx.Constant(*node.tensor), output.shape,
            node.tensor->lod().empty() ? std::nullopt : std::optional(Grouping{&node})};
  }
  if (!output.shape.has_rank()) {
    throw InvalidArgument("ONNX needs the rank of the input {}; give it a shape, in which sizes may be unknown",
                          Quoted(node.name));
  }
  return {onnx.Input(node.name, output.dtype, output.shape), output.shape, Grouping{&node}};
}

void TranslateOperator(const graph::NodeData& node, Translation& translation) {
  static const Mappings mappings = AllMappings();
  node.instance->Attributed([&] {
    const auto mapping = mappings.find(node.def().name);
    if (mapping == mappings.end())
      throw Unimplemented("it has no equivalent in ONNX; export values that do not need it");
    MappingContext context(translation, node);
    mapping->second(context);
    context.RequireAllUsed();
  });
}

}  // namespace
}  // namespace ops::onnx

void ExportOnnx(const std::filesystem::path& file, const std::vector<std::pair<std::string, Value>>& outputs) {
  if (outputs.empty()) throw InvalidArgument("expected at least one output to export");
  const graph::GraphData& graph = *graph::NodeOf(outputs[0].second).graph;
  const std::vector<bool> needed = ops::onnx::NeededNodes(graph, outputs);
  ops::onnx::Translation translation;
  for (const auto& node : graph.nodes) {
    if (!needed[node->position]) continue;
    if (node->kind == graph::NodeKind::kOperator) {
      ops::onnx::TranslateOperator(*node, translation);
    } else {
      translation.values[node->first_slot] = ops::onnx::TranslateLeaf(*node, translation.onnx);
    }
  }
  for (const auto& [name, value] : outputs) {
    const ops::onnx::Translated& result = translation.values.at(graph::SlotOf(value));
    translation.onnx.Output(name, result.id, value.dtype(), result.shape);
  }
  translation.onnx.Save(file);
}

}  // namespace walnut
