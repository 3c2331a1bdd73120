// The fully connected layer, `fc`, and its gradient operator.
#pragma once

#include "walnut/op_def.h"

namespace walnut::ops {

OpDef FcOp();
OpDef FcGradOp();

}  // namespace walnut::ops
