// The search for the settings of WALS and of ratings. docs/tuning.md has the method.
#pragma once

#include "models/tuning.h"

namespace walnut::models {

const Tuner& AlternatingTuner();

}  // namespace walnut::models
