// How a fit on explicit feedback begins.
#pragma once

#include <cstdint>

#include "als/ratings.h"
#include "core/peers.h"
#include "models/model_data.h"
#include "walnut/view.h"

namespace walnut::models {

// Fixes the settings that ratings leave no choice in, and takes the mean, top and deviation of all peers' ratings.
void SettleRatings(ModelData& model, const Peers& peers = kAlone);

als::RatingObjective RatingObjectiveOf(const ModelData& model);

// The vectors of the items from `first_row` on. The users are solved first, so they need no start.
void StartRatedItems(const ModelData& model, const ModelData* warm_start, MatrixView<float> items,
                     int32_t first_row = 0);

}  // namespace walnut::models
