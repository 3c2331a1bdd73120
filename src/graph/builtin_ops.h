#pragma once

#include <vector>

#include "walnut/op_def.h"

namespace walnut::graph {

// Returns the operators that the registry starts with. The layer above defines this function, in ops/builtin.cc, so no
// registration has to run before main().
std::vector<OpDef> BuiltinOps();

}  // namespace walnut::graph
