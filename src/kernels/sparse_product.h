#pragma once

#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::kernels {

// out = rows · dense: row i becomes Σ a_e dense[column_e] over its entries, whose weights are ignored. Requires
// dense [m, k] and out [rows, k]; any stride and alignment will do. Uses the calling thread.
void SparseProduct(const SparseView& rows, MatrixView<const float> dense, MatrixView<float> out);

}  // namespace walnut::kernels
