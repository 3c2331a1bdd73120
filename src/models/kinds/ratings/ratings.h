#pragma once

#include "core/peers.h"
#include "models/kinds/alternating/fit.h"

namespace walnut::models {

// The plan for explicit feedback. It takes the ratings' mean and deviation over all peers. `warm_start` may be null.
AlternatingPlan PlanRatings(const ModelData& model, const Settings& given, const Scorer* warm_start,
                            const Peers& peers = kAlone);

}  // namespace walnut::models
