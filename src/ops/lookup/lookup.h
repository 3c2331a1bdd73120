#pragma once

#include <vector>

#include "walnut/op_def.h"

namespace walnut::ops {

// Each operator in its V1 and its V2 form.
std::vector<OpDef> TableCreatorOps();
std::vector<OpDef> TableAccessOps();
std::vector<OpDef> TableInitializerOps();

}  // namespace walnut::ops
