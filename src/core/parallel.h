// Parallel loops whose results do not depend on the number of threads.
#pragma once

#include <cstdint>

#include "core/function_ref.h"

namespace walnut {

// Returns how many threads a ParallelFor started on this thread may use.
int ThreadCount();

// Calls `body(begin, end)` for the blocks [0, grain), [grain, 2 * grain), ... that cover [0, count), in any order and
// on any threads. The blocks never depend on the number of threads, so a result is reproducible if it is kept for each
// block and then combined in order. If `body` throws, one of its exceptions is rethrown. Calls may nest.
void ParallelFor(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body);

// Returns the sum of `body(begin, end)` over ParallelFor's blocks, added in the order of the blocks.
double ParallelSum(int64_t count, int64_t grain, FunctionRef<double(int64_t, int64_t)> body);

}  // namespace walnut
