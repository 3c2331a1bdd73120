// A graph in Graphviz's DOT language. Nodes go by number, so users' names appear only inside labels.

#include "core/format.h"
#include "graph/graph_data.h"

namespace walnut {
namespace {

using graph::NodeData;
using graph::NodeKind;

// Text that Graphviz shows as it stands. Control characters and broken UTF-8 are first spelled out, as in messages;
// then the backslashes, quotes and entities that Graphviz would act on are escaped.
std::string Escaped(std::string_view text) {
  const std::string quoted = Quoted(text);
  const size_t closing_quote = quoted.rfind('"');
  std::string escaped;
  for (size_t index = 1; index < quoted.size(); ++index) {
    if (index == closing_quote) continue;
    if (quoted[index] == '\\') {
      const char next = quoted[++index];
      escaped += next == '"' || next == '\\' ? "\\" : "\\\\";
    }
    escaped += quoted[index] == '&' ? "&amp;" : std::string(1, quoted[index]);
  }
  return escaped;
}

std::string_view Style(const NodeData& node) {
  switch (node.kind) {
    case NodeKind::kInput:
      return "shape=ellipse";
    case NodeKind::kConstant:
      return "shape=plaintext";
    case NodeKind::kVariable:
      return "shape=cylinder";
    default:
      return node.def().stateful ? "shape=box, style=bold" : "shape=box";
  }
}

std::string Label(const NodeData& node) {
  if (node.kind != NodeKind::kOperator || node.name == node.def().name) return Escaped(node.name);
  return Escaped(node.name) + "\\n" + Escaped(node.def().name);
}

std::string Edge(Value from, const NodeData& to, std::string_view input) {
  const NodeData& producer = graph::NodeOf(from);
  const std::string output =
      producer.outputs.size() > 1 ? producer.def().outputs[graph::GraphAccess::OutputOf(from)].name + " to " : "";
  return fmt::format("  n{} -> n{} [label=\"{}{}\\n{} {}\"];\n", producer.position, to.position, Escaped(output),
                     Escaped(input), from.dtype(), from.shape());
}

}  // namespace

std::string Graph::ToDot() const {
  std::string dot = "digraph {\n";
  for (const auto& node : data_->nodes) {
    dot += fmt::format("  n{} [label=\"{}\", {}];\n", node->position, Label(*node), Style(*node));
    if (node->kind != NodeKind::kOperator) continue;
    for (const InputDef& input : node->def().inputs) {
      for (const Value operand : node->OperandsOf(input.name)) dot += Edge(operand, *node, input.name);
    }
  }
  return dot + "}\n";
}

}  // namespace walnut
