#include "models/wals/loss.h"

#include <vector>

#include "core/parallel.h"
#include "kernels/dot.h"
#include "models/wals/exact.h"
#include "models/wals/row_blocks.h"

namespace walnut::wals {
namespace {

// The sum of the squared scores of all cells: trace(UᵀU VᵀV).
double SquaredScores(MatrixView<const float> row_factors, MatrixView<const float> column_factors) {
  const Matrix<float> rows = Gramian(row_factors);
  const Matrix<float> columns = Gramian(column_factors);
  double sum = 0;
  for (int64_t i = 0; i < rows.rows(); ++i) {
    for (int64_t j = 0; j < rows.cols(); ++j) sum += static_cast<double>(rows(i, j)) * columns(i, j);
  }
  return sum;
}

// What the observed cells cost, beyond what they would if they were not observed.
double ObservedError(const kernels::SparseView& observed, MatrixView<const float> row_factors,
                     MatrixView<const float> column_factors, double unobserved_weight) {
  return SumOverRowBlocks(observed, [&](int64_t begin, int64_t end) {
    std::vector<float> scores;
    double sum = 0;
    for (int64_t i = begin; i < end; ++i) {
      const kernels::SparseRow row = observed.Row(i);
      scores.resize(row.size());
      kernels::DotRows(row_factors.Row(i), column_factors, row.columns, scores);
      for (int64_t e = 0; e < row.size(); ++e) {
        const double score = scores[e];
        const double error = row.value(e) - score;
        sum += (unobserved_weight + row.weight(e)) * error * error - unobserved_weight * score * score;
      }
    }
    return sum;
  });
}

}  // namespace

double Penalty(MatrixView<const float> factors, FunctionRef<double(int64_t)> ridge) {
  return ParallelSum(factors.rows(), 4096, [&](int64_t begin, int64_t end) {
    double sum = 0;
    for (int64_t i = begin; i < end; ++i) sum += ridge(i) * kernels::Dot(factors.Row(i), factors.Row(i));
    return sum;
  });
}

Loss ComputeLoss(const kernels::SparseView& observed, MatrixView<const float> row_factors,
                 MatrixView<const float> column_factors, const Objective& objective) {
  std::vector<int64_t> column_counts(column_factors.rows());
  for (int64_t i = 0; i < observed.rows(); ++i) {
    for (const int32_t column : observed.Row(i).columns) ++column_counts[column];
  }
  const auto row_ridge = [&](int64_t i) { return objective.Ridge(observed.Row(i).size(), column_factors.rows()); };
  const auto column_ridge = [&](int64_t j) { return objective.Ridge(column_counts[j], row_factors.rows()); };
  return {.error = ObservedError(observed, row_factors, column_factors, objective.unobserved_weight) +
                   objective.unobserved_weight * SquaredScores(row_factors, column_factors),
          .penalty = Penalty(row_factors, row_ridge) + Penalty(column_factors, column_ridge)};
}

}  // namespace walnut::wals
