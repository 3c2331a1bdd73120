// Gives an item a vector from its features alone.
#pragma once

#include <cstdint>

#include "core/buffer.h"
#include "data/interactions.h"
#include "kernels/sparse_view.h"
#include "models/factors.h"
#include "models/kinds/alternating/fit.h"
#include "models/model_part.h"
#include "walnut/settings.h"

namespace walnut::models::wals {

// Returns how far an item that came after the training has moved from what its features say to what its events say.
inline float Warmth(float users) { return users / (users + 3); }

// The prior mean m = Wᵀx says whom an item suits, but its length says little about how many. So a cold item gets
//
//   level · m / r(m)^normalization · exp(popularity · p)
//
// where r is the root mean square of a vector's scores over the users, and p predicts the logarithm of the item's
// number of users, less its mean. In a log with dates, the users of long ago count less.
struct ColdItems {
  Factors means;         // W, [tokens, k]
  Factors popularity;    // [tokens, 1], which gives p.
  Factors user_moments;  // UᵀU / users, [k, k], which gives r.
  double level = 1;

  // `rows` has the features of every item of the fit, whose pairs these are.
  //
  // The level compares the r that the warm items would have as cold ones with their real r. It makes the two medians
  // equal, unless a least-squares fit asks for less, as it does where a few cold vectors would be far too long. It is
  // then multiplied by FeatureSettings::cold_level.
  static ColdItems Fit(const FittedFactors& fitted, const kernels::SparseView& rows, const data::Interactions& pairs,
                       const FeatureSettings& settings);

  static ColdItems Load(const PartReader& part, int64_t tokens, int64_t factors);
  void Save(PartWriter part) const;

  // Each returns a vector for every row.
  Matrix<float> Means(const kernels::SparseView& rows) const;
  Matrix<float> Vectors(const kernels::SparseView& rows, const FeatureSettings& settings) const;
};

}  // namespace walnut::models::wals
