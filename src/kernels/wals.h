// The sums over a row's observed entries from which its WALS system is made.
#pragma once

#include <span>

#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::kernels {

// With f_e = factors[row.columns[e]], sets
//
//   lhs = Σ w_e f_e f_eᵀ        rhs = Σ (w0 + w_e) a_e f_e
//
// Requires factors [m, k], lhs [k, k] and rhs [k]. `lhs` is filled in full and is exactly symmetric. Any stride and
// alignment will do. Uses the calling thread, and scratch memory that the thread keeps.
void PartialLhsAndRhs(const SparseRow& row, MatrixView<const float> factors, float unobserved_weight,
                      MatrixView<float> lhs, std::span<float> rhs);

// Sets out, [k, k], to factorsᵀ factors, exactly symmetric, in half the operations of a general product.
void Gramian(MatrixView<const float> factors, MatrixView<float> out);

}  // namespace walnut::kernels
