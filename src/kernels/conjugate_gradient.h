// WALS rows by preconditioned conjugate gradients, in a basis where the fixed side's Gramian is diagonal. There its
// product costs k operations and not k², and its inverse is a free preconditioner.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::kernels {

// The bits of an IEEE half-precision number.
enum class Half : uint16_t {};

// to = from / unit, rounded. Requires equal shapes, a width that is a multiple of 16, and results within ±65,504.
void RoundToHalves(MatrixView<const float> from, float unit, MatrixView<Half> to);

// The fixed side. The sweeps over it are bound by memory, so it is read from a half-precision copy.
struct DiagonalizedSide {
  MatrixView<const Half> factors;  // [m, k] in multiples of `unit`, with k a multiple of 16.
  float unit = 1;
  std::span<const float> gramian;  // The diagonal, [k].
  std::span<const float> typical;  // The square of each factor, averaged over the observed entries, [k].
  float unobserved_weight = 0;
};

struct Convergence {
  int max_steps = 1;
  float tolerance = 0;  // A step that promises less than this share of the row's loss is its last.
  float overshoot = 0;  // A row then goes on by this share of its whole move. Below 1.
};

// Moves each solutions[i], of [rows, k], towards the solution of row i's system, whose ridge is ridges[i]. No row's
// loss rises, and a row without entries becomes zero. Returns the sum of the rows' losses afterwards: their weighted
// squared errors over all m columns, and their own penalties. Uses the calling thread.
double ImproveRows(const SparseView& rows, std::span<const float> ridges, const DiagonalizedSide& fixed,
                   const Convergence& convergence, MatrixView<float> solutions);

}  // namespace walnut::kernels
