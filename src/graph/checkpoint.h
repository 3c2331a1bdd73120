// The state of a graph, which is all of a checkpoint and a part of a saved graph. docs/graph.md gives the layout.
#pragma once

#include <string>
#include <string_view>

#include "graph/graph_data.h"
#include "graph/tensor_file.h"

namespace walnut::graph {

inline constexpr io::FileFormat kCheckpointFormat = {.name = "walnut checkpoint", .version = 1};
inline constexpr io::FileFormat kGraphFormat = {.name = "walnut graph", .version = 1};

inline std::string VariableKey(std::string_view name) { return "variables/" + PercentEncoded(name); }

// Adds the graph's variables and resources. It runs the nodes that make the resources.
void WriteState(Graph& graph, TensorWriter& writer);

// Fills the resources of a graph that has just been read from the file. It overwrites no entry of a shared table.
// `source` names the file in messages.
void LoadResources(Graph& graph, const io::SafetensorsReader& file, std::string_view source);

}  // namespace walnut::graph
