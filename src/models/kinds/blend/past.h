// A user's history, summed up item by item.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "models/history.h"
#include "models/kinds/blend/traits.h"

namespace walnut::models::blend {

// Returns what is left of 1 at this age. It stops short of the subnormal numbers, which are slow to multiply. An
// age below zero, which only a damaged file can give, counts as zero.
inline float Faded(double age, double half_life) {
  constexpr double kMostHalvings = 40;
  return age < kMostHalvings * half_life ? std::exp2(static_cast<float>(-std::max(age, 0.0) / half_life)) : 0;
}

// One item of a history. Visits are counted back from the user's latest, which is 0. Where the log has no order, each
// event counts as a visit.
struct Habit {
  int32_t item = 0;
  int32_t visits = 0;  // How many visits have the item.
  int32_t first_visit = 0;
  int32_t last_visit = 0;
  int64_t first_time = 0;
  int64_t last_time = 0;
  bool is_timed = true;  // If false, `last_time` is only a placeholder.

  // The number of its visits again, faded with half-lives of 2 visits, of 8 visits, and of an eighth of the log's span.
  float recent_visits = 0;
  float faded_visits = 0;
  float dated_visits = 0;
};

struct Past {
  std::vector<Habit> habits;  // In ascending order of their items.
  int32_t visits = 0;
  float repeat_share = 0;  // The share of the visits' items that the user had had before.
  int64_t last_time = 0;   // The time of the user's latest event.
  int64_t now = 0;         // The later of that and the model's latest time.

  // Returns null if the history lacks the item.
  const Habit* Find(int32_t item) const;
};

// Events that came without times are one visit if the log has baskets, and otherwise a visit each, oldest first.
Past SumUp(std::span<const PastEvent> history, const Traits& traits, int64_t latest_time);

}  // namespace walnut::models::blend
