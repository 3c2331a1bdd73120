// The exact solver's epochs in one process, and the Gramian of the side that a sweep holds fixed.
#pragma once

#include <cstdint>
#include <span>

#include "als/any_objective.h"
#include "als/epochs.h"
#include "als/item_prior.h"
#include "core/buffer.h"
#include "core/peers.h"
#include "walnut/view.h"

namespace walnut::als {

// Returns factorsᵀ factors, [k, k], computed in parallel. The result does not depend on the number of threads.
// `skipped` is empty, or is not zero for each row to leave out.
Matrix<float> Gramian(MatrixView<const float> factors, std::span<const uint8_t> skipped = {});

// Returns the Gramian of all the peers' rows together. Throws InvalidArgument if it has overflowed.
Matrix<float> CheckedGramian(MatrixView<const float> factors, const Peers& peers = kAlone);

// Solves every row exactly with a RowSolver. Borrows the matrix and both sides' factors, which it updates in place.
class ExactAlternation final : public Alternation {
 public:
  ExactAlternation(const Observations& observed, const AnyObjective& objective, MatrixView<float> users,
                   MatrixView<float> items, ItemPrior* prior = nullptr)
      : observed_(observed), objective_(objective), users_(users), items_(items), prior_(prior) {}

  int64_t entries() const override { return observed_.by_row.entries(); }
  SweepResult Sweep(Side solved, Stage& stage) override;
  double TotalLoss(double partial_loss) const override;

 private:
  MatrixView<float> factors(Side side) const { return side == Side::kUsers ? users_ : items_; }

  Observations observed_;
  AnyObjective objective_;
  MatrixView<float> users_;
  MatrixView<float> items_;
  ItemPrior* prior_;  // Null if the items have no features.
};

}  // namespace walnut::als
