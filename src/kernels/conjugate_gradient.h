// Solves WALS rows by preconditioned conjugate gradients, in a basis where the fixed side's Gramian is diagonal. In
// that basis, multiplying by the Gramian costs k operations instead of k², and its inverse is a free preconditioner.
#pragma once

#include <span>

#include "kernels/rounded_factors.h"
#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::kernels {

// The side that is held fixed.
struct DiagonalizedSide {
  RoundedFactors factors;  // [m, k] in multiples of `unit`, with k a multiple of 16.
  float unit = 1;
  std::span<const float> gramian;  // The diagonal, [k].
  std::span<const float> typical;  // The square of each factor, averaged over the observed entries, [k].
  float unobserved_weight = 0;
};

struct Convergence {
  int max_steps = 1;
  float tolerance = 0;  // A row stops after a step whose expected gain is less than this fraction of its loss.
  float overshoot = 0;  // Over-relaxation: a row's total move is extended by this fraction, which is below 1.
};

// Moves each row i of `solutions`, [rows, k], towards the solution of its system, whose ridge penalty is ridges[i]. No
// row's loss rises, and a row without entries becomes zero. Returns the rows' total loss afterwards: their weighted
// squared errors over all m columns, plus their own penalties. Uses the calling thread.
// With ByteFactors the other operands are rounded to bytes too, so all of this holds only up to that rounding.
//
// If `means` is given, in the shape of `solutions`, the ridge pulls row i towards means[i] and not towards zero.
double ImproveRows(const SparseView& rows, std::span<const float> ridges, const DiagonalizedSide& fixed,
                   const Convergence& convergence, MatrixView<float> solutions, MatrixView<const float> means = {});

}  // namespace walnut::kernels
