// Documentation, rendered from an operator's definition.
#pragma once

#include <string>

#include "walnut/op_def.h"

namespace walnut {

// Returns everything that the definition says, as text for a person to read.
std::string DescribeOp(const OpDef& op);

}  // namespace walnut
