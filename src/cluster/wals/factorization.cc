#include "cluster/wals/factorization.h"

#include <algorithm>
#include <variant>

#include "als/eigenbasis_sweep.h"
#include "cluster/wals/long_rows.h"
#include "core/copy.h"
#include "core/errors.h"

namespace walnut::cluster {
namespace {

constexpr int64_t kBlockBytes = int64_t{64} << 20;

// An eigenvector's sign may differ between machines, so the first rank computes the basis and broadcasts it.
als::Eigenbasis SharedEigenbasis(const World& world, MatrixView<const float> gramian) {
  const int64_t size = gramian.rows();
  als::Eigenbasis basis = world.is_first() ? als::Diagonalize(gramian)
                                           : als::Eigenbasis{std::vector<float>(size), Matrix<float>(size, size)};
  world.Broadcast(std::span(basis.values));
  world.Broadcast(std::span(basis.vectors.view().data(), size * size));
  return basis;
}

}  // namespace

Factorization::Factorization(const World& world, const kernels::SparseView& by_user, int64_t item_count,
                             const FactorizationOptions& options, Start start)
    : world_(world),
      objective_(options.objective),
      is_exact_(options.solver == Solver::kExact),
      all_entries_(world.Sum(by_user.entries())) {
  const int64_t width = als::RowWidth(objective_, options.factors);
  const int64_t sent_bytes = is_exact_ ? width * sizeof(float) : kernels::PaddedWidth(width) * sizeof(kernels::Half);
  const int64_t block_rows = options.block_rows == 0 ? kBlockBytes / sent_bytes : options.block_rows;

  // An item is long if its users would take more than a quarter of a block, which keeps the blocks well filled. If all
  // users fit in one block, no item is long.
  const Bounds user_bounds = world.BoundsOf(by_user.rows());
  const int64_t longest = user_bounds.back() <= block_rows ? block_rows : block_rows / 4;
  by_item_ = ExchangeByItem(world, by_user, user_bounds, item_count, longest);
  users_.all_rows = user_bounds.back();
  users_.offsets = by_user.offsets;
  users_.blocks.emplace(world, by_user, by_item_.bounds, block_rows);
  items_.all_rows = item_count;
  items_.offsets = by_item_.offsets;
  items_.blocks.emplace(world, by_item_.own.view(), user_bounds, block_rows);
  by_item_.own.columns = Buffer<int32_t>();

  const int64_t users = by_user.rows();
  const int64_t items = by_item_.own.view().rows();
  const int64_t halved = is_exact_ ? 0 : std::max(users, items);
  const int64_t bytes_per_factor = (users + items + 8 * width) * sizeof(float) + halved * sizeof(kernels::Half);
  RequireMemory(static_cast<double>(bytes_per_factor) * static_cast<double>(width),
                fmt::format("--factors {}, for one rank's {} users and {} items,", options.factors, users, items));
  halves_ = {halved, kernels::PaddedWidth(width)};
  users_.factors = {users, width};
  items_.factors = {items, width};
  start(als::Side::kUsers, 0, users_.factors.view());
  start(als::Side::kItems, static_cast<int32_t>(by_item_.bounds[world.rank()]), items_.factors.view());
}

als::SweepResult Factorization::Sweep(als::Side solved, Stage& stage) {
  OwnRows& rows = solved == als::Side::kUsers ? users_ : items_;
  OwnRows& fixed = solved == als::Side::kUsers ? items_ : users_;
  Matrix<float> gramian = als::GramianIfNeeded(objective_, fixed.factors.view(), world_);
  double loss = is_exact_ ? SolveExactly(rows, fixed, gramian.view(), stage) : Improve(rows, fixed, gramian, stage);
  if (solved == als::Side::kItems) loss += SolveLongItems(gramian.view());
  return {.partial_loss = loss};
}

double Factorization::TotalLoss(double partial_loss) const {
  const double penalty = SolverFor(als::Side::kUsers, {})->Penalty(users_.offsets, users_.factors.view());
  return als::CheckFinite(world_.Sum(partial_loss + penalty));
}

std::unique_ptr<als::RowSolver> Factorization::SolverFor(als::Side solved, MatrixView<const float> gramian) const {
  const OwnRows& fixed = solved == als::Side::kUsers ? items_ : users_;
  return als::MakeRowSolver(objective_, solved, fixed.factors.cols(), gramian, fixed.all_rows);
}

double Factorization::Improve(OwnRows& solved, OwnRows& fixed, Matrix<float>& gramian, Stage& stage) {
  const als::Eigenbasis basis = SharedEigenbasis(world_, gramian.view());
  const als::EigenbasisSweep sweep(basis, std::get<als::Objective>(objective_),
                                   {.fixed_rows = fixed.all_rows, .entries = all_entries_});
  sweep.RotateFixed(fixed.factors.view(), halves_.view());
  gramian = {gramian.rows(), gramian.cols(), 0};
  for (int64_t i = 0; i < gramian.rows(); ++i) gramian(i, i) = basis.values[i];

  const std::vector<float> typical = TypicalSquares(fixed);
  return solved.blocks->Sum<kernels::Half>(halves_.view(), [&](const FetchedBlock<kernels::Half>& block) {
    const MatrixView<float> out = solved.factors.view().Rows(block.first_row, block.first_row + block.rows.rows());
    return sweep.Improve(block.rows, block.fetched, typical, out, stage);
  });
}

double Factorization::SolveExactly(OwnRows& solved, const OwnRows& fixed, MatrixView<const float> gramian,
                                   Stage& stage) const {
  const std::unique_ptr<als::RowSolver> solver = SolverFor(solved.side, gramian);
  return solved.blocks->Sum<float>(fixed.factors.view(), [&](const FetchedBlock<float>& block) {
    const MatrixView<float> out = solved.factors.view().Rows(block.first_row, block.first_row + block.rows.rows());
    solver->Solve(block.rows, block.fetched, out);
    stage.Advance(block.rows.entries());
    if (solved.side == als::Side::kUsers) return 0.0;  // Only the items' sweep computes the loss.
    return solver->ObservedError(block.rows, out, block.fetched) + solver->UnobservedError(out) +
           solver->Penalty(block.rows.offsets, out);
  });
}

double Factorization::SolveLongItems(MatrixView<const float> gramian) {
  const LongRows& rows = by_item_.long_rows;
  const std::unique_ptr<als::RowSolver> solver = SolverFor(als::Side::kItems, gramian);
  const Matrix<float> solutions = SolveLongRows(world_, rows, *solver, users_.factors.view());
  for (int64_t i = 0; i < solutions.rows(); ++i) {
    const int64_t own_row = rows.items[i] - by_item_.bounds[world_.rank()];
    if (0 <= own_row && own_row < items_.factors.rows()) CopyElements(solutions.Row(i), items_.factors.Row(own_row));
  }
  const double observed = solver->ObservedError(rows.own.view(), solutions.view(), users_.factors.view());
  if (!world_.is_first()) return observed;
  return observed + solver->UnobservedError(solutions.view()) + solver->Penalty(rows.offsets, solutions.view());
}

// Each rank samples the entries of its own rows, and its result is weighted by its share of all the entries.
std::vector<float> Factorization::TypicalSquares(const OwnRows& rows) const {
  const int64_t entries = rows.offsets.back() - rows.offsets.front();
  std::vector<int32_t> sample(std::min(entries, als::kTypicalSamples));
  for (int64_t i = 0; i < std::ssize(sample); ++i) {
    const int64_t entry = rows.offsets.front() + i * entries / std::ssize(sample);
    sample[i] = static_cast<int32_t>(std::ranges::upper_bound(rows.offsets, entry) - rows.offsets.begin() - 1);
  }
  std::vector<double> sums;
  for (const float square : als::TypicalSquares(sample, rows.factors.view())) {
    sums.push_back(square * static_cast<double>(entries) / static_cast<double>(all_entries_));
  }
  world_.SumEach(sums);
  return {sums.begin(), sums.end()};
}

}  // namespace walnut::cluster
