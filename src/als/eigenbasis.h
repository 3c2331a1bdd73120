#pragma once

#include <vector>

#include "core/buffer.h"
#include "walnut/view.h"

namespace walnut::als {

struct Eigenbasis {
  std::vector<float> values;  // The eigenvalues, descending and never negative.
  Matrix<float> vectors;      // The eigenvectors, as orthonormal columns.
};

// Returns the eigendecomposition of a finite, positive semi-definite matrix.
Eigenbasis Diagonalize(MatrixView<const float> gramian);

}  // namespace walnut::als
