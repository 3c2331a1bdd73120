// Trains a ranker through Walnut's graph.
#pragma once

#include <cstdint>
#include <span>

#include "models/kinds/blend/examples.h"
#include "models/kinds/blend/ranker.h"

namespace walnut::models::blend {

// Minimises a softmax loss over each list, in which a held-out item weighs (the list's held-out items)^-0.5. Without
// `hidden_widths` the ranker is linear. Requires at least one list, and a hit in each. `signals` are the examples' own.
Ranker TrainRanker(std::span<const ExampleView> lists, std::span<const Signal> signals,
                   std::span<const int64_t> hidden_widths, uint64_t seed);

}  // namespace walnut::models::blend
