#pragma once

#include <vector>

#include "walnut/op_def.h"

namespace walnut::graph {

// What the registry starts with. The layer above defines it, in ops/builtin.cc, so nothing runs before main().
std::vector<OpDef> BuiltinOps();

}  // namespace walnut::graph
