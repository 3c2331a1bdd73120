#pragma once

#include <memory>

#include "core/peers.h"
#include "models/model_data.h"

namespace walnut::models {

// Returns the scorer that ranks by each item's users, counted over all peers. Zero turns the half-life off.
std::shared_ptr<const Scorer> MakePopularScorer(const ModelData& model, double half_life_seconds,
                                                const Peers& peers = kAlone);

}  // namespace walnut::models
