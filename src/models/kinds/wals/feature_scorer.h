// The scorer of WALS with features. A score is still a dot product. Only the way that a row gets its vector differs.
#pragma once

#include <memory>
#include <span>

#include "models/kinds/alternating/scorer.h"
#include "models/kinds/wals/cold_items.h"

namespace walnut::models::wals {

// A member has no meaning if the model lacks the features of that side.
struct FeatureWeights {
  ColdItems items;
  Factors users;  // [tokens, k]: a user's features times this are added to the fold-in of the user's events.
};

// Returns FeatureWeights::users: a ridge regression from the users' features to their factors, scaled down so that the
// features count as a few events. Only the users whose weight is 1 are learnt from. The other weights must be 0.
Factors FitUserWeights(const kernels::SparseView& rows, int64_t tokens, std::span<const float> weights,
                       MatrixView<const float> factors, const data::Interactions& pairs, double penalty);

// `plan` must be for WALS, and the model must have features.
FittedScorer FitWithFeatures(const ModelData& model, const AlternatingPlan& plan);

std::shared_ptr<const Scorer> LoadWithFeatures(const ModelData& model, const Settings& settings,
                                               const als::Objective& objective, const PartReader& part);

}  // namespace walnut::models::wals
