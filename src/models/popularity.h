#pragma once

#include "core/buffer.h"
#include "core/peers.h"
#include "data/interactions.h"
#include "models/factors.h"

namespace walnut::models {

struct ModelData;

// Both count back from the matrix's latest time. Zero turns either off, and so does a matrix without times.
struct Recency {
  double window_seconds = 0;     // An older pair does not count.
  double half_life_seconds = 0;  // A pair of this age counts as half a user.
};

// Each item's distinct users, on all peers.
Buffer<float> Popularity(const data::Interactions& pairs, const Recency& recency = {}, const Peers& peers = kAlone);

// Popularity within the window, as [items, 1]. Popularity over all time adds a fraction below 1, to order the ties.
Factors FallbackScores(const data::Interactions& pairs, double window_seconds, const Peers& peers = kAlone);

// Makes the factors of the kind of model that ranks by popularity alone.
void FitPopular(ModelData& model, const Peers& peers = kAlone);

}  // namespace walnut::models
