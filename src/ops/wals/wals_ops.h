#pragma once

#include "walnut/op_def.h"

namespace walnut::ops {

OpDef PartialLhsAndRhsOp();
OpDef MaskedMatmulOp();

}  // namespace walnut::ops
