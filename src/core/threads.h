// Starts threads where the system may refuse them, for want of address space or under a limit on processes.
#pragma once

#include <cstddef>
#include <functional>
#include <thread>

namespace walnut {

// Starts a thread, or throws ResourceExhausted with a message that names the limits to look at.
std::thread StartThread(std::function<void()> work);

// Returns how many of `wanted` more threads could run at once now, by starting them and letting them end.
int CountStartableThreads(int wanted, size_t stack_bytes);

// Returns how many threads the limit on address space has room for, or INT_MAX if there is no such limit. Under a
// limit it also keeps glibc's malloc from reserving 64 MiB for each thread, which would leave nothing for the work.
int FitThreadsToAddressSpace();

}  // namespace walnut
