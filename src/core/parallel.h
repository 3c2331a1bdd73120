#pragma once

#include <cstdint>

#include "core/function_ref.h"

namespace walnut {

// How many threads a ParallelFor started here may use.
int ThreadCount();

// Calls `body(begin, end)` for the blocks [0, grain), [grain, 2 * grain), ... that cover [0, count), in any order and
// on any threads. The blocks never depend on the number of threads, so results that are kept by block and then
// combined in order do not either. Rethrows one exception from `body`. Calls may nest.
void ParallelFor(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body);

// The sum of `body(begin, end)` over the same blocks, added in order.
double ParallelSum(int64_t count, int64_t grain, FunctionRef<double(int64_t, int64_t)> body);

}  // namespace walnut
