// Aligned allocation, and checks that work will fit in memory.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace walnut {

// The size in bytes of a cache line, and of the widest SIMD vector.
inline constexpr size_t kAlignment = 64;

// Returns uninitialised memory on a kAlignment boundary, or throws ResourceExhausted. Large blocks are mapped from the
// system and unmapped when freed, so that freed blocks never add to the peak. Give FreeAligned the same `bytes`.
void* AllocateAligned(size_t bytes);
void FreeAligned(void* memory, size_t bytes) noexcept;

// Throws ResourceExhausted if `bytes` is more than this machine or its container has. The message starts with `what`
// and gives the estimate. `bytes` is a double so that the caller's product of sizes cannot overflow.
void RequireMemory(double bytes, std::string_view what);

// Returns a size in readable form, such as "1.5 GB".
std::string FormatBytes(double bytes);

}  // namespace walnut
