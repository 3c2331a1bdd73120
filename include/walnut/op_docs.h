// Documentation, rendered from the operators' definitions.
#pragma once

#include <string>
#include <vector>

#include "walnut/op_def.h"

namespace walnut {

// For a terminal: a line for each operator, with its summary.
std::string ListOps(const std::vector<const OpDef*>& ops = AllOps());

// For a terminal: all that the definition says.
std::string DescribeOp(const OpDef& op);

// The same for each operator, as a Markdown page.
std::string OpsReference(const std::vector<const OpDef*>& ops = AllOps());

}  // namespace walnut
