// Hash functions for bytes and for integers.
#pragma once

#include <cstdint>
#include <string_view>

namespace walnut {

// Returns the 64-bit XXH3 hash. Stored files depend on its values, so the algorithm can never change.
uint64_t Hash(std::string_view bytes, uint64_t seed = 0);

// SplitMix64's finaliser: a bijection in which every input bit reaches every output bit.
constexpr uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

}  // namespace walnut
