// The fully connected layer, `fc`, with its gradient operator and its int8 form.
#pragma once

#include "walnut/op_def.h"

namespace walnut::ops {

OpDef FcOp();
OpDef FcGradOp();
OpDef FcInt8Op();

}  // namespace walnut::ops
