// Keeps oneTBB within the threads that the system grants. oneTBB starts its threads late and from one another, and ends
// the process if one is refused. So they are counted first, and then started at once.
#pragma once

#include <oneapi/tbb/task_arena.h>

namespace walnut {

// Returns the most threads that a loop may use. The number falls, for good, when the system refuses a thread.
int ThreadCeiling();

// Starts what a loop on `wanted` threads needs, and returns how many threads it may use, its caller included.
int GrowThreadPool(int wanted);

// Returns the calling thread's share of the pool. It is valid until that thread asks for one of another size.
tbb::task_arena& ArenaOf(int threads);

}  // namespace walnut
