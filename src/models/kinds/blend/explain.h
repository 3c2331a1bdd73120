// Says why the blend gives an item its score.
#pragma once

#include <cstdint>

#include "models/kinds/blend/evidence.h"
#include "models/kinds/blend/ranker.h"

namespace walnut::models::blend {

// The base is the score that the item would have if nothing linked it to the history. The rest is divided among the
// groups of signals by their Shapley values, and a group's amount among the history's items by their part in it.
ScoreParts ExplainScore(const Evidence& evidence, const Ranker& ranker, int32_t item);

}  // namespace walnut::models::blend
