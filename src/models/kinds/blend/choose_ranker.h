// Trains the rankers, sets them against the parts on users that they have not learnt from, and takes the best.
#pragma once

#include <algorithm>

#include "models/kinds/blend/contest.h"
#include "models/kinds/blend/hold_out.h"
#include "models/kinds/blend/ranker.h"

namespace walnut::models::blend {

struct ChosenRanker {
  Ranker ranker;
  Contest contest;

  bool reads_sequence() const { return std::ranges::count(ranker.inputs(), Signal::kSequence) > 0; }
};

// A log with too little to learn from gets WALS alone. If the settings ask for the sequence part, the rankers are
// trained with it and without it, and it is kept only if it clearly helps.
ChosenRanker ChooseRanker(const HoldOut& hold_out, const Settings& settings);

}  // namespace walnut::models::blend
