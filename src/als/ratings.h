// Least squares on explicit feedback, where rating = mean + the user's bias + the item's bias + p · q. The factors are
// laid out so that this sum is one dot product:
//
//   user   bias   p   1
//   item   1      q   mean + bias
//
// A user's unknowns are all columns but the last, and an item's are all but the first. They are fitted to the
// residuals: the ratings less the mean and the other side's bias.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "als/epochs.h"
#include "als/row_solver.h"
#include "als/side.h"
#include "kernels/sparse_view.h"
#include "kernels/symmetric.h"
#include "walnut/view.h"

namespace walnut::als {

// Only observed cells count towards this loss, and their values are the ratings.
struct RatingObjective {
  // The ridge on p and q, already multiplied by the ratings' standard deviation. Scaling the ratings by s scales the
  // error by s² but |p|² only by s, so with that product one setting suits both stars and percentages.
  double regularization = 0;
  double frequency_scaling = 0;  // See Objective.
  double mean_rating = 0;
};

// Returns the columns p or q of one side's factors.
template <typename T>
MatrixView<T> TasteColumns(MatrixView<T> factors) {
  return factors.Cols(1, factors.cols() - 1);
}

class RatingSolver final : public RowSolver {
 public:
  // `width` is the length of a whole row of factors, which is two more than that of p or q.
  RatingSolver(const RatingObjective& objective, Side solved, int64_t width);

  void Begin(int64_t entries, kernels::SymmetricSystem& system) const override;
  double UnobservedError(MatrixView<const float>) const override { return 0; }
  double Penalty(std::span<const int64_t> offsets, MatrixView<const float> solved) const override;

 private:
  kernels::SparseRow ValuesToFit(const kernels::SparseRow& row, MatrixView<const float> fixed,
                                 std::vector<float>& storage) const override;
  bool IsUnderdetermined(int64_t entries) const override;
  void WriteRow(std::span<const float> solution, std::span<float> out) const override;

  int64_t bias_column_;  // Where the solved side has its bias.
  int64_t one_column_;   // Where the solved side has its 1, and the fixed side its bias.
  double mean_;          // The mean rating if the solved side's bias column includes it, and otherwise zero.
};

// Runs exact epochs in place. Only `items` needs starting values, because the users are solved first. Reports
// progress, and the result does not depend on the number of threads. The caller must check that it is finite.
std::vector<EpochRecord> FactorizeRatings(const Observations& observed, const RatingObjective& objective, int epochs,
                                          MatrixView<float> users, MatrixView<float> items);

}  // namespace walnut::als
