// Documentation, rendered from an operator's definition.
#pragma once

#include <string>

#include "walnut/op_def.h"

namespace walnut {

// All that the definition says, for a person to read.
std::string DescribeOp(const OpDef& op);

}  // namespace walnut
