// The operators that create, access and initialise lookup tables.
#pragma once

#include <vector>

#include "walnut/op_def.h"

namespace walnut::ops {

// Each list has its operators in both their V1 and their V2 form.
std::vector<OpDef> TableCreatorOps();
std::vector<OpDef> TableAccessOps();
std::vector<OpDef> TableInitializerOps();

}  // namespace walnut::ops
