// The least squares of explicit feedback, in which rating = mean + the user's bias + the item's bias + p · q. The rows
// are laid out so that this is one dot product, and so that each side's unknowns lie opposite known columns:
//
//   user   bias   p   1
//   item   1      q   mean + bias
//
// A user solves all its columns but the last, and an item all but the first, on what the other term leaves of a rating.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "als/objective.h"
#include "kernels/sparse_view.h"
#include "kernels/symmetric.h"
#include "models/model_data.h"
#include "walnut/view.h"

namespace walnut::models {

// The columns p or q.
template <typename T>
MatrixView<T> TasteColumns(MatrixView<T> factors) {
  return factors.Cols(1, factors.cols() - 1);
}

// Solves rows of one side against the factors of the other, which it borrows. The rows' values are the ratings.
class RatingSolver {
 public:
  RatingSolver(const ModelData& model, Side side, MatrixView<const float> other_side);

  // Sets out[i] to the whole vector of row i, in parallel.
  void Solve(const kernels::SparseView& rows, MatrixView<float> out) const;

  // What each of a user's ratings adds to their score for an item, beyond the mean and the item's bias.
  std::vector<float> Contributions(const kernels::SparseRow& row, int32_t item) const;

  // This side's part of the loss's penalty. `offsets` are those of the rows' entries.
  double Penalty(std::span<const int64_t> offsets, MatrixView<const float> factors) const;

  // The steps of one row's solution, for a row whose entries come in parts. AddEntries leaves in `residuals` what the
  // unknowns have to account for.
  int64_t unknowns() const { return inputs_.cols(); }
  void Begin(int64_t entries, kernels::SymmetricSystem& system) const;
  void AddEntries(const kernels::SparseRow& row, std::vector<float>& residuals, kernels::SymmetricSystem& system) const;
  void Finish(kernels::SymmetricSystem& system, std::span<float> out) const;

 private:
  // For `rhs` if that is given, and otherwise for the row's own.
  void SolveSystem(const kernels::SparseRow& row, std::vector<float>& residuals, kernels::SymmetricSystem& system,
                   std::span<const float> rhs = {}) const;
  void WriteRow(std::span<const float> solution, std::span<float> out) const;

  als::Objective objective_;
  MatrixView<const float> other_side_;
  int64_t bias_column_;  // Of this side.
  int64_t one_column_;   // Of this side. The other side has its bias there.
  int64_t first_unknown_;
  double mean_;                     // What this side's bias column holds beside the bias.
  MatrixView<const float> inputs_;  // The other side's columns opposite the unknowns.
};

}  // namespace walnut::models
