// How many users each item has: the fallback, the baselines and the popular kind all rank by it.
#pragma once

#include "core/buffer.h"
#include "core/peers.h"
#include "data/interactions.h"
#include "models/factors.h"

namespace walnut::models {

// A pair's age counts back from the matrix's latest time. Zero turns either member off, and both are ignored for a
// matrix without times.
struct Recency {
  double window_seconds = 0;     // An older pair does not count.
  double half_life_seconds = 0;  // A pair of this age counts as half a user.
};

// Returns the number of distinct users of each item, over all peers.
Buffer<float> Popularity(const data::Interactions& pairs, const Recency& recency = {}, const Peers& peers = kAlone);

// Returns popularity within the window, as [items, 1]. Popularity over all time adds a fraction below 1, to break ties.
Factors FallbackScores(const data::Interactions& pairs, double window_seconds, const Peers& peers = kAlone);

}  // namespace walnut::models
