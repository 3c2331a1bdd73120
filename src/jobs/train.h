// The first steps of Train, which the cluster shares.
#pragma once

#include <string>

#include "walnut/train.h"

namespace walnut::jobs {

// Returns what the options give, with defaults for the rest. Throws for an option that is bad, or that the kind of
// model does not take. `read` is how the log is read: unequal event weights replace a binary weighting that was not
// asked for with the logarithmic one.
Settings GivenSettings(const TrainOptions& options, const ReadOptions& read = {});

// Returns a sentence for the summary, or an empty text if there is to be a search.
std::string ReasonNotToTune(const Settings& settings, const TrainOptions& options);

}  // namespace walnut::jobs
