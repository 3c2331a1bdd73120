#include "als/exact.h"

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "als/loss.h"
#include "core/arithmetic.h"
#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/wals.h"

namespace walnut::als {

namespace {

Matrix<float> UnskippedRows(MatrixView<const float> rows, std::span<const uint8_t> skipped) {
  Matrix<float> kept(std::ranges::count(skipped, 0), rows.cols());
  for (int64_t row = 0, next = 0; row < rows.rows(); ++row) {
    if (skipped[row] == 0) CopyElements(rows.Row(row), kept.Row(next++));
  }
  return kept;
}

}  // namespace

Matrix<float> Gramian(MatrixView<const float> factors, std::span<const uint8_t> skipped) {
  constexpr int64_t kMaxParts = 64;
  const int64_t k = factors.cols();
  const int64_t grain = std::max({int64_t{1024}, 8 * k, CeilDiv(factors.rows(), kMaxParts)});
  Matrix<float> parts(CeilDiv(factors.rows(), grain), k * k);
  ParallelFor(factors.rows(), grain, [&](int64_t begin, int64_t end) {
    const MatrixView<float> part(parts.Row(begin / grain).data(), k, k);
    if (skipped.empty()) return kernels::Gramian(factors.Rows(begin, end), part);
    kernels::Gramian(UnskippedRows(factors.Rows(begin, end), skipped.subspan(begin, end - begin)).view(), part);
  });
  Matrix<float> gramian(k, k, 0);
  float* sum = gramian.view().data();
  for (int64_t part = 0; part < parts.rows(); ++part) {
    std::transform(sum, sum + k * k, parts.Row(part).begin(), sum, std::plus());
  }
  return gramian;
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

SweepResult ExactAlternation::Sweep(Side solved, Stage& stage) {
  const MatrixView<const float> fixed = factors(Opposite(solved));
  const Matrix<float> gramian = GramianIfNeeded(objective_, fixed);
  Matrix<float> means;
  if (prior_ != nullptr && solved == Side::kItems) {
    prior_->Follow(items_);
    means = prior_->Means();
  }
  const int64_t singular = MakeRowSolver(objective_, solved, fixed.cols(), gramian.view(), fixed.rows())
                               ->SolveAndCountSingular(observed_.by(solved), fixed, factors(solved), means.view());
  stage.Advance(entries());
  return {.singular_systems = singular};
}

double ExactAlternation::TotalLoss(double /*partial_loss*/) const {
  if (const auto* implicit = std::get_if<Objective>(&objective_)) {
    Loss loss = ComputeLoss(observed_.by_row, users_, items_, *implicit);
    if (prior_ != nullptr) {
      loss.penalty = Penalty(observed_.by_row.offsets, users_, *implicit, items_.rows()) +
                     prior_->FactorPenalty(items_) + prior_->WeightPenalty();
    }
    return CheckFinite(loss.total());
  }
  const auto penalty = [&](Side side) {
    return RatingSolver(std::get<RatingObjective>(objective_), side, users_.cols())
        .Penalty(observed_.by(side).offsets, factors(side));
  };
  return ObservedError(observed_.by_row, users_, items_, 0) + penalty(Side::kUsers) + penalty(Side::kItems);
}

}  // namespace walnut::als
