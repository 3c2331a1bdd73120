// The RNN's auxiliary input, which encodes an event's type and the time since the previous event. An unknown type or
// gap is encoded as zeros.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "data/event_log.h"
#include "models/kinds/sequence/histories.h"
#include "models/kinds/sequence/weights.h"

namespace walnut::models::sequence {

// A gap is encoded by interpolating, on a logarithmic scale, between the two nearest of this many marks. Mark k stands
// at 8^k - 1 seconds, so they reach from zero to four years.
inline constexpr int64_t kGapMarks = 10;

inline int64_t ContextWidth(const Architecture& architecture) {
  return architecture.event_types + (architecture.has_times ? kGapMarks : 0);
}

// Saved weights depend on this encoding, so it must never change. An event out of time order has a gap of zero.
inline void WriteContext(const Architecture& architecture, const Event& event, int64_t previous_time,
                         std::span<float> context) {
  std::ranges::fill(context, 0.0F);
  if (0 <= event.type && event.type < architecture.event_types) context[event.type] = 1;
  if (!architecture.has_times || event.time == kNoTime || previous_time == kNoTime) return;
  const double seconds =
      (static_cast<double>(event.time) - static_cast<double>(previous_time)) / data::kMicrosPerSecond;
  const double position = std::min<double>(std::log2(1 + std::max(seconds, 0.0)) / 3, kGapMarks - 1);
  const int64_t below = std::min(static_cast<int64_t>(position), kGapMarks - 2);
  const std::span marks = context.last(kGapMarks);
  marks[below + 1] = static_cast<float>(position - static_cast<double>(below));
  marks[below] = 1 - marks[below + 1];
}

}  // namespace walnut::models::sequence
