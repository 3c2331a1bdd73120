#pragma once

#include "walnut/op_def.h"

namespace walnut::ops {

OpDef RefByTrainerIdOp();

}  // namespace walnut::ops
