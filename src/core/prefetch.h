// Software prefetching into a chosen level of the cache.
#pragma once

namespace walnut {

// The L2 cache is the default, because it can have more lines in flight from memory than L1 can.
enum class Cache { kSecond = 2, kFirst = 3 };

template <Cache kInto = Cache::kSecond>
void Prefetch(const void* address) {
  __builtin_prefetch(address, 0, static_cast<int>(kInto));
  asm volatile("");  // Without this, GCC treats a function that only prefetches as pure, and drops its calls.
}

}  // namespace walnut
