#include "data/event_signal.h"

#include <algorithm>
#include <cmath>

#include "data/read/text/text.h"

namespace walnut::data {

bool IsHiddenType(std::span<const std::string> hide_events, std::string_view type) {
  return std::ranges::any_of(hide_events, [&](const std::string& name) { return SameIgnoringCase(name, Trim(type)); });
}

std::optional<double> ListedWeight(const ReadOptions& options, std::string_view type) {
  std::optional<double> alike;
  for (const auto& [name, weight] : options.event_weights) {
    if (name == type) return weight;
    if (!alike && SameIgnoringCase(name, Trim(type))) alike = weight;
  }
  return alike;
}

std::optional<EventSignal> SignalOf(const ReadOptions& options, std::string_view type, std::optional<float> value,
                                    float usual_value) {
  if (IsHiddenType(options.hide_events, type)) return EventSignal{.only_hides = true};
  const bool is_weighted = !options.event_weights.empty() && !type.empty();
  const double weight = is_weighted ? ListedWeight(options, type).value_or(0) : 1;
  const auto weighted = static_cast<float>(weight * value.value_or(usual_value));
  if (weight == 0 || !std::isfinite(weighted)) return std::nullopt;
  return EventSignal{.value = weighted, .only_hides = (value || is_weighted) && IsUnderMinimum(options, weighted)};
}

}  // namespace walnut::data
