#include "als/exact.h"

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "als/loss.h"
#include "core/arithmetic.h"
#include "core/parallel.h"
#include "kernels/wals.h"

namespace walnut::als {

Matrix<float> Gramian(MatrixView<const float> factors) {
  constexpr int64_t kMaxParts = 64;
  const int64_t k = factors.cols();
  const int64_t grain = std::max({int64_t{1024}, 8 * k, CeilDiv(factors.rows(), kMaxParts)});
  Matrix<float> parts(CeilDiv(factors.rows(), grain), k * k);
  ParallelFor(factors.rows(), grain, [&](int64_t begin, int64_t end) {
    kernels::Gramian(factors.Rows(begin, end), {parts.Row(begin / grain).data(), k, k});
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
  const int64_t singular = MakeRowSolver(objective_, solved, fixed.cols(), gramian.view(), fixed.rows())
                               ->SolveAndCountSingular(observed_.by(solved), fixed, factors(solved));
  stage.Advance(entries());
  return {.singular_systems = singular};
}

double ExactAlternation::TotalLoss(double /*partial_loss*/) const {
  if (const auto* implicit = std::get_if<Objective>(&objective_)) {
    return CheckFinite(ComputeLoss(observed_.by_row, users_, items_, *implicit).total());
  }
  const auto penalty = [&](Side side) {
    return RatingSolver(std::get<RatingObjective>(objective_), side, users_.cols())
        .Penalty(observed_.by(side).offsets, factors(side));
  };
  return ObservedError(observed_.by_row, users_, items_, 0) + penalty(Side::kUsers) + penalty(Side::kItems);
}

}  // namespace walnut::als
