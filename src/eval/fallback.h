// Chooses how far back the popularity fallback should look, from the training pairs alone.
#pragma once

#include "data/interactions.h"

namespace walnut::eval {

struct RecentWindow {
  double seconds = 0;  // Zero if the pairs have no times, or all have the same time.
  bool beats_all_time = false;
};

// Holds out the latest pairs, and returns the window before them whose most popular items predict them best. It tries
// round lengths, such as 7 or 30 days, in one pass over the pairs.
RecentWindow BestRecentWindow(const data::Interactions& pairs);

// Returns the length in seconds of the fallback's window: the best recent window if it clearly beats all-time
// popularity, and otherwise zero.
double ChooseFallbackWindow(const data::Interactions& pairs);

}  // namespace walnut::eval
