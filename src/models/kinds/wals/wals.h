#pragma once

#include "models/kinds/alternating/fit.h"

namespace walnut::models {

// The plan for WALS on implicit feedback. `warm_start` may be null.
AlternatingPlan PlanWals(const ModelData& model, const Settings& settings, const Scorer* warm_start);

}  // namespace walnut::models
