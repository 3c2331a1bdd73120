#pragma once

#include "core/buffer.h"
#include "data/interactions.h"
#include "models/factors.h"

namespace walnut::models {

// Both count back from the matrix's latest time. Zero turns either off, and so does a matrix without times.
struct Recency {
  double window_seconds = 0;     // An older pair does not count.
  double half_life_seconds = 0;  // A pair of this age counts as half a user.
};

// Each item's distinct users.
Buffer<float> Popularity(const data::Interactions& pairs, const Recency& recency = {});

// Popularity within the window, as [items, 1]. Popularity over all time adds a fraction below 1, to order the ties.
Factors FallbackScores(const data::Interactions& pairs, double window_seconds);

}  // namespace walnut::models
