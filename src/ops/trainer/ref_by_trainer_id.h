#pragma once

#include "walnut/op_def.h"

namespace walnut::ops {

// Returns the operator that selects one tensor from a list by a trainer's id.
OpDef RefByTrainerIdOp();

}  // namespace walnut::ops
