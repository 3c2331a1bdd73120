// The checks on a saved graph's tables, which come before any of them is made or filled.
#pragma once

#include <string_view>

#include "graph/graph_data.h"

namespace walnut::graph {

// Returns whether loading should give the node's resource its saved `state`. It should not if the node names a shared
// table that holds those entries already. Throws FailedPrecondition if that table holds others, and InvalidArgument if
// no table of this node could have left that state. `source` names the file in messages.
bool NeedsSavedState(const NodeData& node, const NamedTensors& state, std::string_view source);

}  // namespace walnut::graph
