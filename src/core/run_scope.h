#pragma once

#include "walnut/runtime.h"

namespace walnut {

// The options of this thread's innermost RunScope, or null outside any.
const RunOptions* CurrentRunOptions();

}  // namespace walnut
