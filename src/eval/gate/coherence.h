// Finds shuffled, shifted or random item ids. Tastes drift, but the items that one user takes still tend to be items
// that other users have taken together before. Scrambled ids lose that.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "eval/gate/news.h"
#include "walnut/retrain.h"

namespace walnut::eval::gate {

// `pairs` are the model's, and `latest` its LatestPairs. The check reads no scorer, so it serves every kind of model.
std::optional<GateFinding> FindIncoherence(const data::Interactions& pairs, const News& news,
                                           const std::vector<UserItem>& latest, uint64_t seed);

}  // namespace walnut::eval::gate
