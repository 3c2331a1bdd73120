#include "als/factorize.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "als/eigenbasis_sweep.h"
#include "als/exact.h"
#include "als/loss.h"
#include "als/shared_sweep.h"
#include "core/errors.h"
#include "core/hash.h"
#include "core/progress.h"
#include "core/random.h"
#include "core/stopwatch.h"
#include "kernels/symmetric.h"

namespace walnut::als {
namespace {

EpochRecord ExactEpoch(const Observations& observed, const Objective& objective, MatrixView<float> row_factors,
                       MatrixView<float> column_factors, Stage& stage) {
  const auto sweep = [&](const kernels::SparseView& rows, MatrixView<const float> fixed, MatrixView<float> solved) {
    const int64_t singular = SolveRows(rows, {fixed, CheckedGramian(fixed).view()}, objective, solved);
    stage.Advance(rows.entries());
    return singular;
  };
  EpochRecord record{.singular_systems = sweep(observed.by_row, column_factors, row_factors)};
  record.singular_systems += sweep(observed.by_column, row_factors, column_factors);
  record.loss = ComputeLoss(observed.by_row, row_factors, column_factors, objective).total();
  return record;
}

// The loss is a by-product of the second sweep, and needs no pass over the entries of its own.
EpochRecord ConjugateGradientEpoch(const Observations& observed, const Objective& objective,
                                   MatrixView<kernels::Half> halves, MatrixView<float> row_factors,
                                   MatrixView<float> column_factors, Stage& stage) {
  const auto improve = [&](const kernels::SparseView& rows, MatrixView<float> fixed, MatrixView<float> solved) {
    const Matrix<float> gramian = CheckedGramian(fixed);
    const std::optional<double> loss = TrySharedSweep(rows, objective, gramian.view(), fixed, solved, stage);
    return loss ? *loss : SweepInEigenbasis(rows, objective, gramian.view(), fixed, halves, solved, stage);
  };
  improve(observed.by_row, column_factors, row_factors);
  const double loss = improve(observed.by_column, row_factors, column_factors);
  return {.loss = loss + Penalty(observed.by_row.offsets, row_factors, objective, column_factors.rows())};
}

}  // namespace

void CheckFinite(double value) {
  if (std::isfinite(value)) return;
  throw InvalidArgument(
      "the training overflowed: the weights or values are too large; scale them down, for example by weighting with "
      "their logarithm, or raise the regularization");
}

Matrix<float> CheckedGramian(MatrixView<const float> factors, const Peers& peers) {
  Matrix<float> gramian = Gramian(factors);
  const std::span<float> elements(gramian.view().data(), gramian.rows() * gramian.cols());
  std::vector<double> sums(elements.begin(), elements.end());
  peers.SumEach(sums);
  std::ranges::copy(sums, elements.begin());
  for (int64_t i = 0; i < gramian.rows(); ++i) CheckFinite(gramian(i, i));
  return gramian;
}

void StartingFactors(uint64_t seed, std::string_view id, std::span<float> factors) {
  Random random(seed, Hash(id));
  const float deviation = 0.1F / std::sqrt(static_cast<float>(factors.size()));
  for (float& factor : factors) factor = deviation * random.Normal();
}

std::vector<EpochRecord> Factorize(const Observations& observed, const Objective& objective, Solver solver, int epochs,
                                   MatrixView<float> row_factors, MatrixView<float> column_factors) {
  Stage stage("training", 2 * observed.by_row.entries() * epochs);
  const bool is_exact = solver == Solver::kExact;
  // Kept for all epochs, so that its pages are touched once.
  Matrix<kernels::Half> halves(is_exact ? 0 : std::max(row_factors.rows(), column_factors.rows()),
                               kernels::PaddedWidth(row_factors.cols()));
  std::vector<EpochRecord> records;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    const Stopwatch watch;
    EpochRecord record =
        is_exact ? ExactEpoch(observed, objective, row_factors, column_factors, stage)
                 : ConjugateGradientEpoch(observed, objective, halves.view(), row_factors, column_factors, stage);
    CheckFinite(record.loss);
    record.seconds = watch.seconds();
    records.push_back(record);
  }
  return records;
}

double WorkspaceBytes(int64_t rows, int64_t columns, int64_t factors) {
  const auto width = static_cast<double>(kernels::PaddedWidth(factors));
  const auto longer_side = static_cast<double>(std::max(rows, columns));
  const double gramian_parts = std::min(64.0, 1 + longer_side / (8 * width));
  return sizeof(kernels::Half) * longer_side * width + sizeof(float) * (gramian_parts + 6) * width * width;
}

}  // namespace walnut::als
