// What --event-weights, --min-value and --hide-events make of one event. A journal, a given history and a session all
// follow these rules. Nothing here allocates.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "walnut/log.h"

namespace walnut::data {

struct EventSignal {
  float value = 1;          // The event's value times its type's weight.
  bool only_hides = false;  // If true, the event's item is seen, and nothing is learnt from the event.
};

// Ignores case and surrounding spaces.
bool IsHiddenType(std::span<const std::string> hide_events, std::string_view type);

// Returns the type's weight, or nothing if the weights do not list it. An exact spelling comes before any other.
std::optional<double> ListedWeight(const ReadOptions& options, std::string_view type);

// Compares as floats, or a minimum of 0.7 would be above the values that were written as 0.7.
inline bool IsUnderMinimum(const ReadOptions& options, float value) {
  return options.min_value && value < static_cast<float>(*options.min_value);
}

// Returns nothing for an event that the weights leave out altogether. An event without a type has the weight 1. An
// event without a value has `usual_value`, and unless it has a weight, nothing about it is under the minimum.
std::optional<EventSignal> SignalOf(const ReadOptions& options, std::string_view type, std::optional<float> value,
                                    float usual_value = 1);

}  // namespace walnut::data
