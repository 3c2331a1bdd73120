#include "models/kinds/blend/past.h"

#include <algorithm>
#include <ranges>

namespace walnut::models::blend {
namespace {

struct Occurrence {
  int32_t item = 0;
  int32_t visit = 0;
  int64_t time = 0;
  bool is_timed = true;
};

// Returns the events from the latest to the earliest.
std::vector<Occurrence> NumberVisits(std::vector<PastEvent> events, const Traits& traits) {
  if (!std::ranges::is_sorted(events, {}, &PastEvent::time)) std::ranges::stable_sort(events, {}, &PastEvent::time);
  std::vector<Occurrence> occurrences;
  occurrences.reserve(events.size());
  int32_t visit = -1;
  for (const PastEvent& event : std::views::reverse(events)) {
    const bool stands_alone = !traits.has_order() || (!event.is_timed && !traits.has_baskets);
    visit += occurrences.empty() || stands_alone || event.time != occurrences.back().time;
    occurrences.push_back({event.item, visit, event.time, event.is_timed});
  }
  return occurrences;
}

void AddEarlierVisit(const Occurrence& occurrence, const Traits& traits, int64_t now, Habit& habit) {
  ++habit.visits;
  habit.first_visit = occurrence.visit;
  habit.first_time = occurrence.time;
  if (!traits.has_repeats || !traits.has_order()) return;
  habit.recent_visits += Faded(occurrence.visit, 2);
  habit.faded_visits += Faded(occurrence.visit, 8);
  if (traits.has_dates()) habit.dated_visits += Faded(static_cast<double>(now - occurrence.time), traits.span / 8);
}

}  // namespace

const Habit* Past::Find(int32_t item) const {
  const auto found = std::ranges::lower_bound(habits, item, {}, &Habit::item);
  return found != habits.end() && found->item == item ? &*found : nullptr;
}

Past SumUp(std::span<const PastEvent> history, const Traits& traits, int64_t latest_time) {
  std::vector<Occurrence> occurrences = NumberVisits({history.begin(), history.end()}, traits);
  if (occurrences.empty()) return {.last_time = latest_time, .now = latest_time};
  Past past = {.visits = occurrences.back().visit + 1,
               .last_time = occurrences.front().time,
               .now = std::max(latest_time, occurrences.front().time)};

  std::ranges::sort(occurrences, {}, [](const Occurrence& one) { return int64_t{one.item} << 32 | one.visit; });
  int64_t repeats = 0;
  for (const Occurrence& one : occurrences) {
    if (past.habits.empty() || past.habits.back().item != one.item) {
      past.habits.push_back(
          {.item = one.item, .last_visit = one.visit, .last_time = one.time, .is_timed = one.is_timed});
    } else if (past.habits.back().first_visit == one.visit) {
      continue;
    } else {
      ++repeats;
    }
    AddEarlierVisit(one, traits, past.now, past.habits.back());
  }
  past.repeat_share = static_cast<float>(repeats) / static_cast<float>(repeats + std::ssize(past.habits));
  return past;
}

}  // namespace walnut::models::blend
