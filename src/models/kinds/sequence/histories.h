// Ordered events, as the next-item network reads them.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

namespace walnut::models::sequence {

inline constexpr int32_t kNoType = -1;
inline constexpr int64_t kNoTime = std::numeric_limits<int64_t>::min();

// The network is trained to do without a type or a time, so any event may lack them.
struct Event {
  int32_t item = 0;
  int32_t type = kNoType;
  int64_t time = kNoTime;  // In microseconds.
};

// Borrows its arrays. History h is the events [offsets[h], offsets[h + 1]), oldest first, and may be empty.
struct Histories {
  int64_t size() const { return offsets.empty() ? 0 : std::ssize(offsets) - 1; }
  int64_t Length(int64_t history) const { return offsets[history + 1] - offsets[history]; }

  Event operator[](int64_t event) const {
    return {items[event], types.empty() ? kNoType : types[event], times.empty() ? kNoTime : times[event]};
  }

  // Returns the histories [begin, end), which share these arrays.
  Histories Slice(int64_t begin, int64_t end) const {
    return {offsets.subspan(begin, end - begin + 1), items, types, times};
  }

  std::span<const int64_t> offsets;
  std::span<const int32_t> items;
  std::span<const int32_t> types;  // Empty if the log has no event types.
  std::span<const int64_t> times;  // Empty if the log has no times.
};

}  // namespace walnut::models::sequence
