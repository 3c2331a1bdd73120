// Linear probing over a power-of-two number of slots, which all the hash tables share.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace walnut::tables {

inline constexpr size_t kMinSlots = 8;

// At most two thirds of the slots are ever in use, which keeps probes short and guarantees that they end.
constexpr bool HasRoom(size_t slots, size_t keys) { return 3 * keys <= 2 * slots; }
constexpr size_t SlotsFor(size_t keys) { return std::bit_ceil(std::max(kMinSlots, (3 * keys + 1) / 2)); }

// Returns the first position, starting from hash & mask and wrapping round, for which `stop` is true.
template <typename Stop>
size_t Probe(uint64_t hash, size_t mask, Stop stop) {
  size_t position = hash & mask;
  while (!stop(position)) position = (position + 1) & mask;
  return position;
}

}  // namespace walnut::tables
