// Puts cold items on the ranker's scale. The ranker reads mostly signals from events, and cannot order items that have
// none. So cold items keep the order that their WALS scores give them.
#pragma once

#include "models/kinds/blend/evidence.h"
#include "models/kinds/blend/ranker.h"

namespace walnut::models::blend {

// An increasing map from one user's WALS scores to the ranker's. It is their regression line on a few dozen
// warm items that suit the user. Those depend on the history alone, so an item has the same score in every list.
class ColdScale {
 public:
  ColdScale(const ModelData& model, const Evidence& evidence, const Ranker& ranker);

  float operator()(float factor_score) const;

 private:
  // A WALS score is standardised by the first two, and the ranker gains `slope_` for each deviation.
  float factor_mean_ = 0;
  float factor_deviation_ = 1;
  float ranker_mean_ = 0;
  float slope_ = 1;
};

}  // namespace walnut::models::blend
