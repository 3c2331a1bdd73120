#pragma once

#include <vector>

#include "walnut/op_def.h"

namespace walnut::ops {

// Returns RnnBatchStep and RnnSequence, and the gradient operator of each.
std::vector<OpDef> RnnOps();

}  // namespace walnut::ops
