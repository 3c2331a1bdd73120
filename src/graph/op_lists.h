// Documentation of many operators at once, for `walnut ops`.
#pragma once

#include <string>
#include <vector>

#include "walnut/op_def.h"

namespace walnut::graph {

// Returns a list for a terminal, with a line for each operator and its summary.
std::string ListOps(const std::vector<const OpDef*>& ops);

// Returns the Markdown reference page, which has what DescribeOp says of each operator.
std::string OpsReference(const std::vector<const OpDef*>& ops);

}  // namespace walnut::graph
