// Scores the old model and the trial model on a panel's held-out events.
#pragma once

#include <cstdint>

#include "eval/gate/panel.h"
#include "walnut/retrain.h"

namespace walnut::eval::gate {

// Fills in the gate's counts of what was judged and, unless that is too little, its scores and any objections that they
// raise. `trial` must hold all of the old model and of the news, except the panel's held-out events.
void Compare(const Model& old, const Model& trial, const News& news, const Panel& panel, uint64_t seed, Gate& gate);

}  // namespace walnut::eval::gate
