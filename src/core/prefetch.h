#pragma once

namespace walnut {

// The second level can have more lines on their way from memory at once than the first.
enum class Cache { kSecond = 2, kFirst = 3 };

template <Cache kInto = Cache::kSecond>
void Prefetch(const void* address) {
  __builtin_prefetch(address, 0, static_cast<int>(kInto));
  asm volatile("");  // GCC would take a function that only prefetches to have no effect, and drop the calls to it.
}

}  // namespace walnut
