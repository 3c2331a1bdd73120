#pragma once

#include "walnut/runtime.h"

namespace walnut {

// Returns the options of this thread's innermost RunScope, or null if the thread has none.
const RunOptions* CurrentRunOptions();

}  // namespace walnut
