// Checks of the new events themselves. Held-out events cannot show poison that they share, since the poisoned model
// predicts them best. Each check therefore compares the new events with the model's own latest ones.
#pragma once

#include <vector>

#include "eval/gate/news.h"
#include "walnut/retrain.h"

namespace walnut::eval::gate {

// Returns an objection for each sign of floods, foreign events or scrambled ids.
std::vector<GateFinding> Screen(const models::ModelData& model, const News& news, uint64_t seed);

// Returns facts about the new events that are no objection, but may explain one.
std::vector<GateFinding> Clues(const models::ModelData& model, const News& news);

}  // namespace walnut::eval::gate
