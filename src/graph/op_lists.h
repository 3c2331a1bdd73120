// Documentation of many operators at once, for `walnut ops`.
#pragma once

#include <string>
#include <vector>

#include "walnut/op_def.h"

namespace walnut::graph {

// For a terminal: a line for each operator, with its summary.
std::string ListOps(const std::vector<const OpDef*>& ops);

// What DescribeOp says of each, as a Markdown page.
std::string OpsReference(const std::vector<const OpDef*>& ops);

}  // namespace walnut::graph
