// The RNN as operators.
#pragma once

#include "walnut/op_def.h"

namespace walnut::ops {

OpDef RnnStepOp();
OpDef RnnStepGradOp();
OpDef RnnSequenceOp();
OpDef RnnSequenceGradOp();
OpDef BidirectionalRnnSequenceOp();

}  // namespace walnut::ops
