#include "walnut/wals_model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "als/coordinates.h"
#include "als/exact.h"
#include "als/factorize.h"
#include "als/loss.h"
#include "als/row_solver.h"
#include "core/copy.h"
#include "core/errors.h"
#include "core/format.h"
#include "core/lazy.h"
#include "core/progress.h"
#include "core/random.h"
#include "kernels/finite.h"

namespace walnut {
namespace {

using als::kSideNames;

als::Objective ObjectiveOf(const WalsOptions& options) {
  return {.unobserved_weight = options.unobserved_weight, .regularization = options.regularization};
}

std::span<const float> WeightsOf(const WalsOptions& options, int side) {
  return side == 0 ? options.row_weights : options.col_weights;
}

int64_t RowsOf(const Tensor& factors) { return factors.shape()[0]; }

void CheckOptions(int64_t rows, int64_t cols, int64_t factors, const WalsOptions& options) {
  constexpr int64_t kMaxSize = std::numeric_limits<int32_t>::max();
  if (std::min({rows, cols, factors}) < 1 || std::max({rows, cols, factors}) > kMaxSize) {
    throw InvalidArgument("WalsModel: expected rows, columns and factors from 1 to {}, got {}, {} and {}", kMaxSize,
                          rows, cols, factors);
  }
  RequireMemory(
      4.0 * static_cast<double>(rows + cols) * static_cast<double>(factors) + als::WorkspaceBytes(rows, cols, factors),
      "WalsModel: the factors");
  als::CheckWeights({{static_cast<float>(options.unobserved_weight)}}, 1, "unobserved_weight");
  als::CheckWeights({{static_cast<float>(options.regularization)}}, 1, "regularization");
  if (options.row_weights.empty() && options.col_weights.empty()) return;
  als::CheckWeights(options.row_weights, rows, "row_weights");
  als::CheckWeights(options.col_weights, cols, "col_weights");
}

// Some rows, or columns, of the model. Row p of `matrix` holds the entries of ids[p].
struct GroupedEntries {
  std::vector<int64_t> ids;
  als::SparseMatrix matrix;
};

enum class Repeats { kAllowed, kRefused };

GroupedEntries GroupEntries(const SparseEntries& entries, int side, std::optional<std::span<const int64_t>> batch,
                            std::span<const Tensor, 2> factors, const WalsOptions& options, Repeats repeats) {
  const int64_t count = RowsOf(factors[side]);
  GroupedEntries grouped{.ids = batch ? std::vector(batch->begin(), batch->end()) : std::vector<int64_t>(count)};
  if (!batch) std::iota(grouped.ids.begin(), grouped.ids.end(), 0);
  const std::span<const float> all_weights = WeightsOf(options, side);
  std::vector<float> weights;
  for (const int64_t id : grouped.ids) {
    if (id < 0 || id >= count) {
      throw InvalidArgument("WalsModel: the batch has {} {}, and the model has {}", kSideNames[side], id, count);
    }
    if (all_weights.size() > 1) weights.push_back(all_weights[id]);
  }
  const als::Coordinates coordinates(entries, side, RowsOf(factors[1 - side]));
  grouped.matrix =
      coordinates.Group(grouped.ids, weights.empty() ? all_weights : weights, WeightsOf(options, 1 - side));
  if (repeats == Repeats::kRefused) coordinates.CheckDistinct(grouped.matrix, grouped.ids);
  return grouped;
}

void RefuseSingular(int64_t systems) {
  if (systems == 0) return;
  throw InvalidArgument("WalsModel: {} systems are singular; raise the regularization or use fewer factors", systems);
}

Tensor SolveExactly(const kernels::SparseView& rows, const Tensor& fixed, MatrixView<const float> gramian,
                    const WalsOptions& options) {
  Tensor solved = Tensor::Uninitialized(DType::kFloat32, {rows.rows(), gramian.cols()});
  const als::ImplicitSolver solver(ObjectiveOf(options), gramian, RowsOf(fixed));
  const int64_t singular = solver.SolveAndCountSingular(rows, fixed.Matrix<float>(), solved.Matrix<float>());
  if (!kernels::AllFinite(solved.Flat<float>()))
    throw InvalidArgument("WalsModel: the factors overflowed; scale the values or weights down");
  RefuseSingular(singular);
  return solved;
}

std::vector<bool> RowsWithEntries(const kernels::SparseView& rows) {
  std::vector<bool> has_entries(rows.rows());
  for (int64_t row = 0; row < rows.rows(); ++row) has_entries[row] = rows.Row(row).size() > 0;
  return has_entries;
}

// Counts the rows that were solved before, still hold a result, and have no entries now.
int64_t CountErased(const std::vector<bool>& before, const std::vector<bool>& now, MatrixView<const float> factors) {
  int64_t count = 0;
  for (int64_t row = 0; row < std::ssize(before); ++row) {
    if (before[row] && !now[row] && std::ranges::count(factors.Row(row), 0.0F) < factors.cols()) ++count;
  }
  return count;
}

}  // namespace

struct WalsModel::Gramian {
  // `factors` must be the same in every call.
  MatrixView<const float> Of(const Tensor& factors) const {
    return matrix.Get([&] { return als::Gramian(factors.Matrix<float>()); }).view();
  }

  Lazy<Matrix<float>> matrix;
};

double WalsLoss::weighted_rmse() const { return total_weight > 0 ? std::sqrt(std::max(error, 0.0) / total_weight) : 0; }

WalsModel::WalsModel(int64_t rows, int64_t cols, int64_t factors, WalsOptions options) : options_(std::move(options)) {
  CheckOptions(rows, cols, factors, options_);
  for (const int side : {kRows, kCols}) {
    Store(side, Tensor::Uninitialized(DType::kFloat32, {side == kRows ? rows : cols, factors}));
    Random random(options_.seed, side);
    std::ranges::generate(factors_[side].Flat<float>(), [&] { return random.Normal(); });
  }
}

void WalsModel::SetFactors(int side, const Tensor& factors) {
  if (factors.dtype() != DType::kFloat32 || factors.shape() != factors_[side].shape()) {
    throw InvalidArgument("WalsModel: expected {} factors of float32 {}, got {} {}", kSideNames[side],
                          factors_[side].shape(), factors.dtype(), factors.shape());
  }
  if (!kernels::AllFinite(factors.Flat<float>()))
    throw InvalidArgument("WalsModel: the {} factors must be finite", kSideNames[side]);
  Store(side, factors.Clone());
  solved_[side].clear();
}

void WalsModel::Store(int side, Tensor factors) {
  gramians_[side] = std::make_shared<Gramian>();
  factors_[side] = std::move(factors);
}

void WalsModel::Update(int side, const SparseEntries& entries, Batch batch) {
  const Stage stage("solving", 0);
  const GroupedEntries grouped = GroupEntries(entries, side, batch, factors_, options_, Repeats::kAllowed);
  const Tensor solved =
      SolveExactly(grouped.matrix.view(), factors_[1 - side], gramians_[1 - side]->Of(factors_[1 - side]), options_);
  Tensor updated = batch ? factors_[side].Clone() : solved;
  for (int64_t p = 0; batch && p < RowsOf(solved); ++p) {
    CopyElements(solved.Matrix<float>().Row(p), updated.Matrix<float>().Row(grouped.ids[p]));
  }
  std::vector<bool> solved_now = batch ? solved_[side] : RowsWithEntries(grouped.matrix.view());
  const int64_t erased = batch ? 0 : CountErased(solved_[side], solved_now, factors_[side].Matrix<float>());
  Store(side, std::move(updated));
  solved_[side] = std::move(solved_now);
  erased_ = erased;
}

std::vector<double> WalsModel::Fit(const SparseEntries& entries, int sweeps, Solver solver) {
  if (sweeps < 0) throw InvalidArgument("WalsModel: sweeps must not be negative, got {}", sweeps);
  const GroupedEntries grouped = GroupEntries(entries, kRows, std::nullopt, factors_, options_, Repeats::kRefused);
  const als::SparseMatrix transposed = als::Transpose(grouped.matrix.view(), RowsOf(col_factors()));
  Tensor rows = row_factors().Clone();
  Tensor cols = col_factors().Clone();
  std::vector<double> losses;
  for (const als::EpochRecord& epoch : als::Factorize({grouped.matrix.view(), transposed.view()}, ObjectiveOf(options_),
                                                      solver, sweeps, rows.Matrix<float>(), cols.Matrix<float>())) {
    RefuseSingular(epoch.singular_systems);
    losses.push_back(epoch.loss);
  }
  Store(kRows, std::move(rows));
  Store(kCols, std::move(cols));
  for (std::vector<bool>& solved : solved_) solved.clear();
  return losses;
}

Projection WalsModel::Project(int side, const SparseEntries& entries, std::span<const float> weights) const {
  static constexpr float kDefaultWeight = 1;
  if (weights.empty()) weights = {&kDefaultWeight, 1};
  const Stage stage("solving", 0);
  const als::Coordinates coordinates(entries, side, RowsOf(factors_[1 - side]));
  Projection projection{.ids = coordinates.OwnIds()};
  als::CheckWeights(weights, std::ssize(projection.ids), "projection weights");
  const als::SparseMatrix matrix = coordinates.Group(projection.ids, weights, WeightsOf(options_, 1 - side));
  projection.factors =
      SolveExactly(matrix.view(), factors_[1 - side], gramians_[1 - side]->Of(factors_[1 - side]), options_);
  return projection;
}

WalsLoss WalsModel::BatchLoss(int side, const SparseEntries& entries, Batch batch) const {
  const GroupedEntries grouped = GroupEntries(entries, side, batch, factors_, options_, Repeats::kRefused);
  if (grouped.ids.empty()) throw InvalidArgument("WalsModel: the batch is empty");
  const MatrixView<const float> all = factors_[side].Matrix<float>();
  const MatrixView<const float> other = factors_[1 - side].Matrix<float>();
  Matrix<float> own(std::ssize(grouped.ids), all.cols());
  for (int64_t p = 0; p < own.rows(); ++p) CopyElements(all.Row(grouped.ids[p]), own.Row(p));

  const als::Loss loss = als::ComputeLoss(grouped.matrix.view(), own.view(), other, ObjectiveOf(options_));
  const double scale = static_cast<double>(all.rows()) / static_cast<double>(own.rows());
  const double other_penalty = als::Penalty(other, [&](int64_t) { return options_.regularization; });
  const double observed_weight = std::accumulate(grouped.matrix.weights.begin(), grouped.matrix.weights.end(), 0.0);
  return {.error = scale * loss.error,
          .penalty = scale * (loss.penalty - other_penalty) + other_penalty,
          .total_weight =
              options_.unobserved_weight * static_cast<double>(all.rows() * other.rows()) + scale * observed_weight};
}

}  // namespace walnut
