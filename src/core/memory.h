#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace walnut {

// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

// Uninitialised memory on a kAlignment boundary. Large blocks come straight from the system and go straight back, so
// that the peak is what is alive at once. Throws ResourceExhausted.
void* AllocateAligned(size_t bytes);
void FreeAligned(void* memory, size_t bytes) noexcept;

// Throws ResourceExhausted, with the estimate, if `bytes` is more than this machine or its container has. `what` is
// the subject of the message. A double, so that a product of sizes cannot overflow on its way here.
void RequireMemory(double bytes, std::string_view what);

// Such as "1.5 GB".
std::string FormatBytes(double bytes);

}  // namespace walnut
