// WALS with both sides' rows divided among the ranks. docs/cluster.md has the method.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "als/any_objective.h"
#include "als/epochs.h"
#include "cluster/wals/blocks.h"
#include "cluster/wals/item_rows.h"
#include "cluster/world.h"
#include "core/buffer.h"
#include "core/function_ref.h"
#include "core/progress.h"
#include "kernels/conjugate_gradient.h"
#include "kernels/sparse_view.h"
#include "walnut/settings.h"

namespace walnut::cluster {

struct FactorizationOptions {
  als::AnyObjective objective;
  Solver solver = Solver::kExact;  // Ratings have only the exact solver.
  int64_t factors = 0;
  int64_t block_rows = 0;  // The most rows of factors that a rank receives at a time. Zero means 64 MiB of them.
};

// One rank's part of the factorization, for als::RunEpochs. The constructor, Sweep and TotalLoss are collective: every
// rank must call them together.
class Factorization final : public als::Alternation {
 public:
  // Writes the starting values of this rank's rows of one side. `first_row` is the index of the first of them, among
  // this rank's users or among all items.
  using Start = FunctionRef<void(als::Side side, int32_t first_row, MatrixView<float> factors)>;

  // `by_user` has a row for each of this rank's users, and a column for each of all `item_count` items. Borrows the
  // world and the arrays of `by_user`.
  Factorization(const World& world, const kernels::SparseView& by_user, int64_t item_count,
                const FactorizationOptions& options, Start start);

  int64_t entries() const override { return users_.offsets.back() - users_.offsets.front(); }
  als::SweepResult Sweep(als::Side solved, Stage& stage) override;
  double TotalLoss(double partial_loss) const override;

  // The factors of this rank's rows.
  Matrix<float>& users() { return users_.factors; }
  Matrix<float>& items() { return items_.factors; }

 private:
  // This rank's rows of one side.
  struct OwnRows {
    als::Side side;
    int64_t all_rows = 0;              // The number of this side's rows on all ranks together.
    std::span<const int64_t> offsets;  // These delimit the entries of this rank's rows.
    std::optional<Blocks> blocks;
    Matrix<float> factors;
  };

  // When they solve items, these return this rank's part of the loss, without the users' penalty. Improve uses
  // conjugate gradients, and rotates both sides and the Gramian into the Gramian's eigenbasis.
  double Improve(OwnRows& solved, OwnRows& fixed, Matrix<float>& gramian, Stage& stage);
  double SolveExactly(OwnRows& solved, const OwnRows& fixed, MatrixView<const float> gramian, Stage& stage) const;
  double SolveLongItems(MatrixView<const float> gramian);

  std::unique_ptr<als::RowSolver> SolverFor(als::Side solved, MatrixView<const float> gramian) const;
  std::vector<float> TypicalSquares(const OwnRows& rows) const;

  const World& world_;
  als::AnyObjective objective_;
  bool is_exact_;
  int64_t all_entries_;
  ItemRows by_item_;
  OwnRows users_ = {.side = als::Side::kUsers};
  OwnRows items_ = {.side = als::Side::kItems};
  Matrix<kernels::Half> halves_;  // This rank's rows of the fixed side, in half precision.
};

}  // namespace walnut::cluster
