// The first steps of Train.
#pragma once

#include <string>

#include "walnut/train.h"

namespace walnut::jobs {

// What the options give, and defaults for the rest. Throws for options that are bad, or that the kind of model lacks.
Settings GivenSettings(const TrainOptions& options);

// A sentence, or nothing if there is to be a search.
std::string ReasonNotToTune(const Settings& settings, const TrainOptions& options);

}  // namespace walnut::jobs
