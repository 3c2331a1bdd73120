#include "models/kinds/alternating/pairs.h"

#include <algorithm>
#include <vector>

namespace walnut::models {

WeightedPairs::WeightedPairs(const data::Interactions& pairs, const Settings& settings)
    : pairs_(pairs), weights_(data::PairWeights(pairs, settings)) {
  if (settings.feedback == Feedback::kExplicit) ratings_ = pairs.strengths.span();
}

als::SparseMatrix RowOfHistory(std::span<const PastEvent> history, int64_t now, const Settings& settings) {
  std::vector<PastEvent> events(history.begin(), history.end());
  std::ranges::stable_sort(events, {}, &PastEvent::item);
  als::SparseMatrix row;
  for (auto event = events.begin(); event != events.end();) {
    const int32_t item = event->item;
    data::PairSum sum(settings);
    for (; event != events.end() && event->item == item; ++event) sum.Add(event->value, event->time);
    if (sum.cancelled()) continue;
    row.columns.push_back(item);
    row.weights.push_back(data::PairWeight(sum.strength(), now - sum.latest(), settings));
    if (settings.feedback == Feedback::kExplicit) row.values.push_back(sum.strength());
  }
  row.offsets = {0, std::ssize(row.columns)};
  return row;
}

}  // namespace walnut::models
