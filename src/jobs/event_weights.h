// Tells whether the sizes of --event-weights matter, and whether a model can use them.
#pragma once

#include <string>

#include "walnut/log.h"
#include "walnut/settings.h"

namespace walnut::jobs {

// Whether the options give two kinds of event different positive weights. Other weights only choose the events, which
// every weighting respects.
bool HasUnequalWeights(const ReadOptions& read);

// Returns a phrase for a summary if a model with these settings ignores the weights' sizes, and else an empty text.
std::string NoteOnIdleWeights(const ReadOptions& read, const Settings& settings);

}  // namespace walnut::jobs
