#include "als/loss.h"

#include <vector>

#include "als/exact.h"
#include "als/row_blocks.h"
#include "core/parallel.h"
#include "kernels/dot.h"

namespace walnut::als {

double SquaredScores(MatrixView<const float> row_gramian, MatrixView<const float> column_gramian) {
  double sum = 0;
  for (int64_t i = 0; i < row_gramian.rows(); ++i) {
    for (int64_t j = 0; j < row_gramian.cols(); ++j)
      sum += static_cast<double>(row_gramian(i, j)) * column_gramian(i, j);
  }
  return sum;
}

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

double Penalty(MatrixView<const float> factors, FunctionRef<double(int64_t)> ridge) {
  return ParallelSum(factors.rows(), 4096, [&](int64_t begin, int64_t end) {
    double sum = 0;
    for (int64_t i = begin; i < end; ++i) sum += ridge(i) * kernels::Dot(factors.Row(i), factors.Row(i));
    return sum;
  });
}

double Penalty(std::span<const int64_t> offsets, MatrixView<const float> factors, const Objective& objective,
               int64_t other_side_rows) {
  return Penalty(factors, [&](int64_t i) { return objective.Ridge(offsets[i + 1] - offsets[i], other_side_rows); });
}

Loss ComputeLoss(const kernels::SparseView& observed, MatrixView<const float> row_factors,
                 MatrixView<const float> column_factors, const Objective& objective) {
  std::vector<int64_t> column_counts(column_factors.rows());
  for (int64_t i = 0; i < observed.rows(); ++i) {
    for (const int32_t column : observed.Row(i).columns) ++column_counts[column];
  }
  const auto column_ridge = [&](int64_t j) { return objective.Ridge(column_counts[j], row_factors.rows()); };
  return {
      .error = ObservedError(observed, row_factors, column_factors, objective.unobserved_weight) +
               objective.unobserved_weight * SquaredScores(Gramian(row_factors).view(), Gramian(column_factors).view()),
      .penalty = Penalty(observed.offsets, row_factors, objective, column_factors.rows()) +
                 Penalty(column_factors, column_ridge)};
}

}  // namespace walnut::als
