#include "models/kinds/ratings/rating_solver.h"

#include <algorithm>

#include "als/row_blocks.h"
#include "als/singular.h"
#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/dot.h"

namespace walnut::models {
namespace {

// A bias is fitted as if it had this many more ratings, all as expected. Under the tastes' ridge, which has to be far
// stronger, the model would predict worse than biases alone wherever most users have few ratings.
constexpr float kBiasRidge = 2;

}  // namespace

// Stretching the scale of the ratings stretches the error by the square of the factor, and |p|² only by the factor. So
// the ridge grows with the ratings' deviation, and one setting suits stars and percentages alike.
RatingSolver::RatingSolver(const ModelData& model, Side side, MatrixView<const float> other_side)
    : objective_{.regularization = model.settings().regularization * model.rating_deviation,
                 .frequency_scaling = model.settings().frequency_scaling},
      other_side_(other_side),
      bias_column_(side == Side::kUsers ? 0 : other_side.cols() - 1),
      one_column_(other_side.cols() - 1 - bias_column_),
      first_unknown_(side == Side::kUsers ? 0 : 1),
      mean_(side == Side::kUsers ? 0 : model.mean_rating),
      inputs_(other_side.Cols(first_unknown_, first_unknown_ + other_side.cols() - 1)) {}

void RatingSolver::Begin(int64_t entries, kernels::SymmetricSystem& system) const {
  system.Reset({}, 0, static_cast<float>(objective_.Ridge(entries, 0)));
  const int64_t bias = bias_column_ - first_unknown_;
  system.lhs()(bias, bias) = kBiasRidge;
}

void RatingSolver::AddEntries(const kernels::SparseRow& row, std::vector<float>& residuals,
                              kernels::SymmetricSystem& system) const {
  residuals.resize(row.size());
  for (int64_t e = 0; e < row.size(); ++e) {
    residuals[e] = static_cast<float>(row.value(e) - mean_ - other_side_(row.columns[e], one_column_));
  }
  system.AddEntries({row.columns, row.weights, residuals}, inputs_, 0);
}

void RatingSolver::Finish(kernels::SymmetricSystem& system, std::span<float> out) const {
  als::SolveEvenIfSingular(system);
  WriteRow(system.rhs(), out);
}

void RatingSolver::SolveSystem(const kernels::SparseRow& row, std::vector<float>& residuals,
                               kernels::SymmetricSystem& system, std::span<const float> rhs) const {
  const bool has_too_few_terms = objective_.regularization == 0 && row.size() + 1 < unknowns();  // The bias adds one.
  als::SolveEvenIfSingular(system, has_too_few_terms, [&] {
    Begin(row.size(), system);
    AddEntries(row, residuals, system);
    CopyElements(rhs, system.rhs());
  });
}

void RatingSolver::WriteRow(std::span<const float> solution, std::span<float> out) const {
  std::ranges::copy(solution, out.begin() + first_unknown_);
  out[bias_column_] += static_cast<float>(mean_);
  out[one_column_] = 1;
}

void RatingSolver::Solve(const kernels::SparseView& rows, MatrixView<float> out) const {
  als::SumOverRowBlocks(rows, [&](int64_t begin, int64_t end) {
    kernels::SymmetricSystem system(unknowns());
    std::vector<float> residuals;
    for (int64_t i = begin; i < end; ++i) {
      SolveSystem(rows.Row(i), residuals, system);
      WriteRow(system.rhs(), out.Row(i));
    }
    return 0.0;
  });
}

// The system is symmetric, so one solve for the item gives what a unit of each residual is worth.
std::vector<float> RatingSolver::Contributions(const kernels::SparseRow& row, int32_t item) const {
  kernels::SymmetricSystem system(unknowns());
  std::vector<float> amounts;
  SolveSystem(row, amounts, system, inputs_.Row(item));
  for (int64_t e = 0; e < row.size(); ++e) {
    amounts[e] *= row.weight(e) * kernels::Dot(system.rhs(), inputs_.Row(row.columns[e]));
  }
  return amounts;
}

double RatingSolver::Penalty(std::span<const int64_t> offsets, MatrixView<const float> factors) const {
  return ParallelSum(factors.rows(), 4096, [&](int64_t begin, int64_t end) {
    double sum = 0;
    for (int64_t i = begin; i < end; ++i) {
      const std::span<const float> tastes = TasteColumns(factors).Row(i);
      const double bias = factors(i, bias_column_) - mean_;
      sum += objective_.Ridge(offsets[i + 1] - offsets[i], 0) * kernels::Dot(tastes, tastes) + kBiasRidge * bias * bias;
    }
    return sum;
  });
}

}  // namespace walnut::models
