// Ridge regression from sparse rows to dense ones, such as from the items' tokens to their factors.
#pragma once

#include <cstdint>
#include <span>

#include "als/sparse_matrix.h"
#include "core/buffer.h"
#include "kernels/sparse_view.h"

namespace walnut::als {

// Sets out = rows · dense, in parallel.
void MultiplySparse(const kernels::SparseView& rows, MatrixView<const float> dense, MatrixView<float> out);

// Minimises Σ w_i |y_i − Wᵀx_i|² + penalty · |W|² over W, by conjugate gradients with a diagonal preconditioner. The
// result does not depend on the number of threads.
class SparseRidge {
 public:
  // Borrows `inputs`, whose rows x_i have values and whose columns are below `width`. A row's weight w_i may be zero.
  SparseRidge(const kernels::SparseView& inputs, int64_t width, std::span<const float> row_weights);

  // Takes up to `steps` steps from `coefficients`, which is W, [width, k]. `targets` has the rows y_i. Requires a
  // positive penalty.
  void Improve(MatrixView<const float> targets, double penalty, int steps, MatrixView<float> coefficients) const;

  // Starts from zero, and takes enough steps for the predictions to settle.
  Matrix<float> Solve(MatrixView<const float> targets, double penalty) const;

 private:
  kernels::SparseView inputs_;
  SparseMatrix weighted_columns_;  // The transpose of the inputs, with each entry times its row's weight.
  Buffer<float> diagonal_;         // Σ w_i x_ij² for each column j.
};

}  // namespace walnut::als
