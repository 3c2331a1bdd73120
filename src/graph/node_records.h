// A graph's structure as plain records, and their bytes in the wire format of Protocol Buffers. docs/graph.md gives the
// schema.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph_data.h"

namespace walnut::graph {

struct OperandRecord {
  std::string input;
  uint64_t node = 0;   // The position of the node that produces it.
  std::string output;  // Empty unless that node is an operator.
};

struct NodeRecord {
  NodeKind kind = NodeKind::kInput;
  std::string name;
  std::string type;  // An operator's type, or an input's dtype.
  Shape shape;       // For an input.
  Lod lod;           // For a constant or a variable.
  Attrs attrs;
  std::vector<OperandRecord> operands;
};

std::string EncodeNodes(const std::vector<NodeRecord>& nodes);

// Calls `use` with each record in turn. Throws InvalidArgument at the first bytes that do not follow the schema. It
// does not check that the records make a graph.
void DecodeNodes(std::string_view bytes, FunctionRef<void(const NodeRecord&)> use);

}  // namespace walnut::graph
