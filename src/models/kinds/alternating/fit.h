// The fit that both kinds of alternating least squares share: WALS and ratings.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "als/any_objective.h"
#include "als/item_prior.h"
#include "models/kind.h"
#include "models/kinds/dot_product_scorer.h"
#include "models/model_data.h"

namespace walnut::models {

// What is particular to one kind's fit. A single process and the cluster follow the same plan. It borrows the model
// that it was made for, and any warm start.
struct AlternatingPlan {
  Settings settings;  // With whatever the kind leaves no choice in.
  als::AnyObjective objective;

  // Writes the starting values of one side's rows, from `first_row` on.
  std::function<void(Side side, int32_t first_row, MatrixView<float> rows)> start;

  std::function<std::shared_ptr<const Scorer>(FactorPair factors)> make_scorer;
};

struct FittedFactors {
  FactorPair factors;
  std::vector<als::EpochRecord> epochs;
  Factors token_weights;  // The W of an als::ItemPrior, if the items have features.
};

// Both throw ResourceExhausted, before they allocate, for factors that would not fit in memory. Features need a plan
// for implicit feedback.
FittedFactors FitFactors(const ModelData& model, const AlternatingPlan& plan,
                         const als::ItemPrior::Features* features = nullptr);
FittedScorer FitAlternating(const ModelData& model, const AlternatingPlan& plan);

struct StartOptions {
  uint64_t seed = 0;
  const Scorer* warm = nullptr;  // A DotProductScorer, whose tastes go into the first columns.
  int32_t first_row = 0;
  double scale = 1;  // Multiplies the random values.
};

// Fills rows of one side's tastes with random values that depend only on the seed and on each row's id.
void StartTastes(const ModelData& model, Side side, const StartOptions& options, MatrixView<float> tastes);

}  // namespace walnut::models
