// WALS with both sides' rows divided among the ranks. docs/cluster.md has the method.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "cluster/wals/blocks.h"
#include "cluster/wals/item_rows.h"
#include "cluster/world.h"
#include "core/buffer.h"
#include "core/progress.h"
#include "kernels/conjugate_gradient.h"
#include "models/kinds/alternating.h"
#include "models/model_data.h"

namespace walnut::cluster {

class Factorization {
 public:
  // Starts from the factors that one process would. A rank receives at most `block_rows` factor rows at a time; zero
  // means 64 MiB of them. Borrows the world and the shard.
  Factorization(const World& world, const models::ModelData& shard, int64_t block_rows);

  // Solves the users and then the items, and returns the loss. Advances `stage` by this rank's entries.
  double RunEpoch(Stage& stage);

  // This rank's rows.
  Matrix<float>& users() { return users_.factors; }
  Matrix<float>& items() { return items_.factors; }

 private:
  struct Side {
    models::Side name;
    int64_t all_rows = 0;
    std::span<const int64_t> offsets;  // Of the entries of this rank's rows.
    std::optional<Blocks> blocks;
    Matrix<float> factors;
  };

  bool is_exact() const { return shard_.settings().solver == Solver::kExact; }
  bool is_ratings() const { return shard_.settings().feedback == Feedback::kExplicit; }

  // Each returns this rank's part of the loss, less the fixed side's penalty. The first rotates both sides, and the
  // Gramian with them.
  double Improve(Side& solved, Side& fixed, Matrix<float>& gramian, Stage& stage);
  double Solve(Side& solved, const Side& fixed, MatrixView<const float> gramian, Stage& stage) const;
  double SolveLongItems(MatrixView<const float> gramian);

  std::vector<float> TypicalSquares(const Side& side) const;

  const World& world_;
  const models::ModelData& shard_;
  int64_t all_entries_;
  models::WeightedPairs by_user_;
  ItemRows by_item_;
  Side users_ = {.name = models::Side::kUsers};
  Side items_ = {.name = models::Side::kItems};
  Matrix<kernels::Half> halves_;  // Of this rank's rows of the fixed side.
};

}  // namespace walnut::cluster
