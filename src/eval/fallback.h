// How far back popularity should look, decided from the training pairs alone.
#pragma once

#include "data/interactions.h"

namespace walnut::eval {

struct RecentWindow {
  double seconds = 0;  // Zero if the pairs have no times, or all have the same.
  bool beats_all_time = false;
};

// Holds out the latest pairs, and finds the round stretch before them whose most popular items foretell them best.
// Takes one pass over the pairs.
RecentWindow BestRecentWindow(const data::Interactions& pairs);

// For FitOptions::fallback_window_seconds: that window if it is clearly better than all time, and otherwise zero.
double ChooseFallbackWindow(const data::Interactions& pairs);

}  // namespace walnut::eval
