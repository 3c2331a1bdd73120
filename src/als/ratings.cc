#include "als/ratings.h"

#include <algorithm>

#include "als/exact.h"
#include "core/parallel.h"
#include "kernels/dot.h"

namespace walnut::als {
namespace {

// A bias is fitted as if its row had this many more ratings, each with a residual of zero. The ridge on p and q has to
// be far stronger. With that ridge on the biases too, the model would predict worse than biases alone wherever most
// users have few ratings.
constexpr float kBiasRidge = 2;

}  // namespace

RatingSolver::RatingSolver(const RatingObjective& objective, Side solved, int64_t width)
    : RowSolver({.regularization = objective.regularization, .frequency_scaling = objective.frequency_scaling},
                /*gramian=*/{}, /*fixed_rows=*/0, /*first_unknown=*/solved == Side::kUsers ? 0 : 1, width - 1),
      bias_column_(solved == Side::kUsers ? 0 : width - 1),
      one_column_(width - 1 - bias_column_),
      mean_(solved == Side::kUsers ? 0 : objective.mean_rating) {}

void RatingSolver::Begin(int64_t entries, kernels::SymmetricSystem& system) const {
  RowSolver::Begin(entries, system);
  const int64_t bias = bias_column_ - first_unknown();
  system.lhs()(bias, bias) = kBiasRidge;
}

kernels::SparseRow RatingSolver::ValuesToFit(const kernels::SparseRow& row, MatrixView<const float> fixed,
                                             std::vector<float>& storage) const {
  storage.resize(row.size());
  for (int64_t e = 0; e < row.size(); ++e) {
    storage[e] = static_cast<float>(row.value(e) - mean_ - fixed(row.columns[e], one_column_));
  }
  return {row.columns, row.weights, storage};
}

bool RatingSolver::IsUnderdetermined(int64_t entries) const {
  return objective().regularization == 0 && entries + 1 < unknowns();  // The bias's own ridge adds one term.
}

void RatingSolver::WriteRow(std::span<const float> solution, std::span<float> out) const {
  std::ranges::copy(solution, out.begin() + first_unknown());
  out[bias_column_] += static_cast<float>(mean_);
  out[one_column_] = 1;
}

double RatingSolver::Penalty(std::span<const int64_t> offsets, MatrixView<const float> solved) const {
  return ParallelSum(solved.rows(), 4096, [&](int64_t begin, int64_t end) {
    double sum = 0;
    for (int64_t i = begin; i < end; ++i) {
      const std::span<const float> tastes = TasteColumns(solved).Row(i);
      const double bias = solved(i, bias_column_) - mean_;
      sum +=
          objective().Ridge(offsets[i + 1] - offsets[i], 0) * kernels::Dot(tastes, tastes) + kBiasRidge * bias * bias;
    }
    return sum;
  });
}

std::vector<EpochRecord> FactorizeRatings(const Observations& observed, const RatingObjective& objective, int epochs,
                                          MatrixView<float> users, MatrixView<float> items) {
  ExactAlternation alternation(observed, objective, users, items);
  return RunEpochs(alternation, epochs);
}

}  // namespace walnut::als
