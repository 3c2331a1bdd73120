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
  std::shared_ptr<const Scorer> AfterForget(const ModelData& model, const KeptRows& kept) const override;

 protected:
  // The rows of one side that are to be solved again while the other side is fixed.
  struct RowsToSolve {
    Side side = Side::kUsers;
    std::span<const int32_t> rows;
    kernels::SparseView entries;  // Those of each of `rows`.
    MatrixView<const float> fixed;
  };

  const Settings& settings() const { return settings_; }
  const als::AnyObjective& objective() const { return objective_; }

  // Sets out[i] to the vector of task.rows[i].
  virtual void SolveRows(const ModelData& /*model*/, const RowsToSolve& task, const als::RowSolver& solver,
                         MatrixView<float> out) const {
    solver.Solve(task.entries, task.fixed, out);
  }

  // Returns a scorer that differs from this one only in its factors.
  virtual std::shared_ptr<const Scorer> WithFactors(FactorPair factors) const;

 private:
  void FoldIn(const ModelData& model, std::span<const PastEvent> history, std::span<float> vector) const final;

  // What a row's system needs of the whole fixed side. Cold rows had no part in the fit, so they have none in this.
  struct FixedSide {
    Matrix<float> gramian;  // Empty for ratings, whose systems do not involve it.
    int64_t rows = 0;
  };
  FixedSide Summarise(const ModelData& model, Side side, MatrixView<const float> vectors) const;

  // Returns the solver for a user's row against the stored items.
  std::unique_ptr<als::RowSolver> UserSolver(const ModelData& model) const;

  Settings settings_;
  als::AnyObjective objective_;
  Lazy<FixedSide> fixed_items_;
};

}  // namespace walnut::models
