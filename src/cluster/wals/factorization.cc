#include "cluster/wals/factorization.h"

#include <algorithm>
#include <utility>

#include "als/eigenbasis_sweep.h"
#include "als/loss.h"
#include "cluster/wals/long_rows.h"
#include "cluster/wals/row_solver.h"
#include "core/copy.h"
#include "core/errors.h"
#include "models/kinds/ratings/ratings_kind.h"

namespace walnut::cluster {
namespace {

constexpr int64_t kBlockBytes = int64_t{64} << 20;

// An eigenvector's sign may fall differently on different machines, so one rank chooses for all.
als::Eigenbasis SharedEigenbasis(const World& world, MatrixView<const float> gramian) {
  const int64_t size = gramian.rows();
  als::Eigenbasis basis = world.is_first() ? als::Diagonalize(gramian)
                                           : als::Eigenbasis{std::vector<float>(size), Matrix<float>(size, size)};
  world.Broadcast(std::span(basis.values));
  world.Broadcast(std::span(basis.vectors.view().data(), size * size));
  return basis;
}

}  // namespace

Factorization::Factorization(const World& world, const models::ModelData& shard, int64_t block_rows)
    : world_(world), shard_(shard), all_entries_(world.Sum(shard.pairs.size())), by_user_(shard) {
  const int64_t width = models::KindOf(shard.settings()).Width(shard.settings());
  const int64_t sent_bytes = is_exact() ? width * sizeof(float) : kernels::PaddedWidth(width) * sizeof(kernels::Half);
  if (block_rows == 0) block_rows = kBlockBytes / sent_bytes;

  // With rows of at most a quarter of a block, blocks are well filled. If all users fit in one, no row is too long.
  const Bounds user_bounds = world.BoundsOf(shard.users.size());
  const int64_t longest = user_bounds.back() <= block_rows ? block_rows : block_rows / 4;
  by_item_ = ExchangeByItem(world, by_user_.view(), user_bounds, shard.items.size(), longest);
  users_.all_rows = user_bounds.back();
  users_.offsets = by_user_.view().offsets;
  users_.blocks.emplace(world, by_user_.view(), by_item_.bounds, block_rows);
  items_.all_rows = shard.items.size();
  items_.offsets = by_item_.offsets;
  items_.blocks.emplace(world, by_item_.own.view(), user_bounds, block_rows);
  by_item_.own.columns = Buffer<int32_t>();

  const int64_t users = shard.users.size();
  const int64_t items = by_item_.own.view().rows();
  const int64_t halved = is_exact() ? 0 : std::max(users, items);
  const int64_t bytes_per_factor = (users + items + 8 * width) * sizeof(float) + halved * sizeof(kernels::Half);
  RequireMemory(
      static_cast<double>(bytes_per_factor) * static_cast<double>(width),
      fmt::format("--factors {}, for one rank's {} users and {} items,", shard.settings().factors, users, items));
  halves_ = {halved, kernels::PaddedWidth(width)};
  users_.factors = {users, width};
  items_.factors = {items, width};
  const auto first_item = static_cast<int32_t>(by_item_.bounds[world.rank()]);
  if (is_ratings()) {
    models::StartRatedItems(shard, nullptr, items_.factors.view(), first_item);
  } else {
    models::Start(shard, users_.name, {}, users_.factors.view());
    models::Start(shard, items_.name, {.first_row = first_item}, items_.factors.view());
  }
}

double Factorization::RunEpoch(Stage& stage) {
  Matrix<float> gramian;
  const auto sweep = [&](Side& solved, Side& fixed) {
    if (!is_ratings()) gramian = als::CheckedGramian(fixed.factors.view(), world_);
    return is_exact() ? Solve(solved, fixed, gramian.view(), stage) : Improve(solved, fixed, gramian, stage);
  };
  sweep(users_, items_);
  double loss = sweep(items_, users_);
  loss += SolveLongItems(gramian.view());
  loss += MakeRowSolver(shard_, users_.name, {}, items_.all_rows)->Penalty(users_.offsets, users_.factors.view());
  loss = world_.Sum(loss);
  als::CheckFinite(loss);
  return loss;
}

double Factorization::Improve(Side& solved, Side& fixed, Matrix<float>& gramian, Stage& stage) {
  const als::Eigenbasis basis = SharedEigenbasis(world_, gramian.view());
  const als::EigenbasisSweep sweep(basis, models::ObjectiveOf(shard_.settings()),
                                   {.fixed_rows = fixed.all_rows, .entries = all_entries_});
  sweep.RotateFixed(fixed.factors.view(), halves_.view());
  gramian = {gramian.rows(), gramian.cols(), 0};
  for (int64_t i = 0; i < gramian.rows(); ++i) gramian(i, i) = basis.values[i];

  const std::vector<float> typical = TypicalSquares(fixed);
  return solved.blocks->Sum<kernels::Half>(halves_.view(), [&](const Block<kernels::Half>& block) {
    const MatrixView<float> out = solved.factors.view().Rows(block.first_row, block.first_row + block.rows.rows());
    return sweep.Improve(block.rows, block.fetched, typical, out, stage);
  });
}

double Factorization::Solve(Side& solved, const Side& fixed, MatrixView<const float> gramian, Stage& stage) const {
  const std::unique_ptr<RowSolver> solver = MakeRowSolver(shard_, solved.name, gramian, fixed.all_rows);
  return solved.blocks->Sum<float>(fixed.factors.view(), [&](const Block<float>& block) {
    const MatrixView<float> out = solved.factors.view().Rows(block.first_row, block.first_row + block.rows.rows());
    solver->Solve(block.rows, block.fetched, out);
    stage.Advance(block.rows.entries());
    if (solved.name == models::Side::kUsers) return 0.0;  // The loss is taken after the items.
    return als::ObservedError(block.rows, out, block.fetched, shard_.settings().unobserved_weight) +
           solver->UnobservedError(out) + solver->Penalty(block.rows.offsets, out);
  });
}

double Factorization::SolveLongItems(MatrixView<const float> gramian) {
  const LongRows& rows = by_item_.long_rows;
  const std::unique_ptr<RowSolver> solver = MakeRowSolver(shard_, items_.name, gramian, users_.all_rows);
  const Matrix<float> solutions = SolveLongRows(world_, rows, *solver, users_.factors.view());
  for (int64_t i = 0; i < solutions.rows(); ++i) {
    const int64_t own_row = rows.items[i] - by_item_.bounds[world_.rank()];
    if (0 <= own_row && own_row < items_.factors.rows()) CopyElements(solutions.Row(i), items_.factors.Row(own_row));
  }
  const double observed =
      als::ObservedError(rows.own.view(), solutions.view(), users_.factors.view(), shard_.settings().unobserved_weight);
  if (!world_.is_first()) return observed;
  return observed + solver->UnobservedError(solutions.view()) + solver->Penalty(rows.offsets, solutions.view());
}

// Each rank samples the entries of its own rows, and counts by their share of all.
std::vector<float> Factorization::TypicalSquares(const Side& side) const {
  const int64_t entries = side.offsets.back() - side.offsets.front();
  std::vector<int32_t> sample(std::min(entries, als::kTypicalSamples));
  for (int64_t i = 0; i < std::ssize(sample); ++i) {
    const int64_t entry = side.offsets.front() + i * entries / std::ssize(sample);
    sample[i] = static_cast<int32_t>(std::ranges::upper_bound(side.offsets, entry) - side.offsets.begin() - 1);
  }
  std::vector<double> sums;
  for (const float square : als::TypicalSquares(sample, side.factors.view())) {
    sums.push_back(square * static_cast<double>(entries) / static_cast<double>(all_entries_));
  }
  world_.SumEach(sums);
  return {sums.begin(), sums.end()};
}

}  // namespace walnut::cluster
