// Trains the rankers, sets them against the parts on users that they have not learnt from, and takes the best.
#pragma once

#include "models/kinds/blend/contest.h"
#include "models/kinds/blend/hold_out.h"
#include "models/kinds/blend/ranker.h"

namespace walnut::models::blend {

struct ChosenRanker {
  Ranker ranker;
  Contest contest;
};

// A log with too little to learn from gets WALS alone.
ChosenRanker ChooseRanker(const HoldOut& hold_out, const Settings& settings);

}  // namespace walnut::models::blend
