// Half an epoch of the conjugate-gradient solver.
#pragma once

#include <cstdint>

#include "core/buffer.h"
#include "core/progress.h"
#include "kernels/conjugate_gradient.h"
#include "kernels/sparse_view.h"
#include "models/wals/objective.h"
#include "walnut/view.h"

namespace walnut::wals {

// Rotates both sides by the eigenvectors of the fixed side's Gramian, and improves each row from its previous value.
// A rotation of both sides changes no score, so nothing is rotated back.
class EigenbasisSweep {
 public:
  EigenbasisSweep(int64_t max_fixed_rows, int64_t factors);

  // Returns the loss afterwards, less the fixed side's penalty. Advances `stage` by the entries.
  double Run(const kernels::SparseView& rows, const Objective& objective, MatrixView<const float> gramian,
             MatrixView<float> fixed, MatrixView<float> solved, Stage& stage);

 private:
  Matrix<kernels::Half> halves_;  // Of the fixed side. Kept, so that its pages are touched once.
};

}  // namespace walnut::wals
