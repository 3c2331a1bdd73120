#pragma once

#include <memory>
#include <span>
#include <utility>

#include "als/any_objective.h"
#include "core/lazy.h"
#include "models/kinds/dot_product_scorer.h"
#include "walnut/settings.h"

namespace walnut::models {

// The scorer of a kind in which each row of one side follows from the other side by least squares. A fold-in, an
// explanation and an update are all such solves.
class AlternatingScorer : public DotProductScorer {
 public:
  AlternatingScorer(FactorPair factors, const Settings& settings, const als::AnyObjective& objective)
      : DotProductScorer(std::move(factors)), settings_(settings), objective_(objective) {}

  ScoreParts Explain(const ModelData& model, std::span<const PastEvent> history, int32_t item) const override;
  std::shared_ptr<const Scorer> AfterUpdate(const ModelData& model, const StaleRows& stale) const final;
  std::shared_ptr<const Scorer> AfterForget(const ModelData& model, const KeptRows& kept) const final;

 protected:
  const Settings& settings() const { return settings_; }

  // Returns a scorer that differs from this one only in its factors.
  virtual std::shared_ptr<const Scorer> WithFactors(FactorPair factors) const;

 private:
  void FoldIn(const ModelData& model, std::span<const PastEvent> history, std::span<float> vector) const final;

  // Returns an empty matrix for ratings, whose systems do not involve the Gramian.
  Matrix<float> GramianOf(MatrixView<const float> fixed) const;

  // Returns the solver for a user's row against the stored items.
  std::unique_ptr<als::RowSolver> UserSolver() const;

  Settings settings_;
  als::AnyObjective objective_;
  Lazy<Matrix<float>> item_gramian_;
};

}  // namespace walnut::models
