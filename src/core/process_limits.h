// How much memory and CPU this process may use, given the machine, its control groups and its rlimits.
#pragma once

#include <exception>

namespace walnut {

// Returns the lower of `ulimit -v` and `ulimit -d` in bytes, or infinity. Both count memory that is only reserved, such
// as a thread's stack, and both make an allocation fail, where a control group has the process killed.
double AddressSpaceLimit();

// Returns the most bytes that the process may hold, which is at most the machine's memory.
double MemoryLimit();

// Returns how many more bytes the process may take. It does not know what other processes take of the same memory.
double MemoryLeft();

// Returns the control groups' CPU quota in cores, rounded up, or INT_MAX if there is none.
int CoreQuota();

// Whether `failure` is std::bad_alloc or ResourceExhausted.
bool IsOutOfMemory(const std::exception& failure);

}  // namespace walnut
