#pragma once

#include <vector>

#include "core/buffer.h"
#include "walnut/view.h"

namespace walnut::als {

struct Eigenbasis {
  std::vector<float> values;  // Descending, and never negative.
  Matrix<float> vectors;      // Orthonormal columns.
};

// Of a finite, positive semi-definite matrix.
Eigenbasis Diagonalize(MatrixView<const float> gramian);

}  // namespace walnut::als
