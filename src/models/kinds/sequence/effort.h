// What --effort means for the sequence model.
#pragma once

#include "models/tuning.h"

namespace walnut::models {

// Turns the effort into ordinary settings, so that the summary's flags, a retraining and a cluster all repeat it.
const Tuner& SequenceTuner();

}  // namespace walnut::models
