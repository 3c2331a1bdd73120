// Features as the prior mean of the items' factors. With x_i for an item's sparse row of features and λ_i for its
// ridge, the items' penalty Σ λ_i |v_i|² of objective.h becomes
//
//   Σ λ_i |v_i − Wᵀx_i|² + ρ · mean(λ) · |W|²
//
// The sum and the mean are over the items that have entries. W is a third block of unknowns, beside the two sides.
#pragma once

#include <cstdint>
#include <utility>

#include "als/objective.h"
#include "als/sparse_ridge.h"
#include "core/buffer.h"
#include "kernels/sparse_view.h"

namespace walnut::als {

class ItemPrior {
 public:
  struct Features {
    kernels::SparseView rows;  // The x_i, which are borrowed.
    int64_t width = 0;
    double penalty = 1;  // ρ, which must be positive.
  };

  // W starts at zero. `by_item` has each item's entries, and `users` counts the rows of the other side.
  ItemPrior(const Features& features, const kernels::SparseView& by_item, const Objective& objective, int64_t users,
            int64_t factors);

  // Returns how many bytes the features and the fit of their weights take.
  static double Bytes(const Features& features, int64_t factors);

  const kernels::SparseView& features() const { return features_.rows; }

  // W, [width, k]. Whoever rotates the factors must rotate it with them.
  MatrixView<float> weights() { return weights_.view(); }
  Matrix<float> TakeWeights() && { return std::move(weights_); }

  // Move W towards its optimum for these factors: Follow by the few steps that an epoch needs, and Settle by more.
  void Follow(MatrixView<const float> items);
  void Settle(MatrixView<const float> items);

  // Returns Wᵀx_i for every item.
  Matrix<float> Means() const;

  // Return the first and the second term of the penalty.
  double FactorPenalty(MatrixView<const float> items) const;
  double WeightPenalty() const;

 private:
  Features features_;
  double mean_ridge_ = 0;
  Buffer<float> relative_ridges_;  // λ_i / mean(λ), or zero for an item without entries.
  SparseRidge regression_;
  Matrix<float> weights_;
};

}  // namespace walnut::als
