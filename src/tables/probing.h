// What the hash tables share: linear probing over a power-of-two number of slots.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace walnut::tables {

inline constexpr size_t kMinSlots = 8;

// At most two thirds of the slots are ever in use, which keeps probes short and makes every one of them end.
constexpr bool HasRoom(size_t slots, size_t keys) { return 3 * keys <= 2 * slots; }
constexpr size_t SlotsFor(size_t keys) { return std::bit_ceil(std::max(kMinSlots, (3 * keys + 1) / 2)); }

// The first position from the hash's own onwards at which `stop` holds.
template <typename Stop>
size_t Probe(uint64_t hash, size_t mask, Stop stop) {
  size_t position = hash & mask;
  while (!stop(position)) position = (position + 1) & mask;
  return position;
}

}  // namespace walnut::tables
