// The sums from which the linear system of each WALS row is built.
#pragma once

#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::kernels {

// For each row i, with f_e = factors[columns[e]] for its entries, sets
//
//   lhs[i] = Σ w_e f_e f_eᵀ        rhs[i] = Σ (w0 + w_e) a_e f_e
//
// Requires n rows, factors [m, k], lhs [n, k · k] and rhs [n, k]. Each lhs[i] is filled in full and is exactly
// symmetric. Any stride and alignment will do. Runs in parallel, with scratch memory that each thread keeps.
void PartialLhsAndRhs(const SparseView& rows, MatrixView<const float> factors, float unobserved_weight,
                      MatrixView<float> lhs, MatrixView<float> rhs);

// Sets out, [k, k], to factorsᵀ factors, exactly symmetric, in half the operations of a general product.
void Gramian(MatrixView<const float> factors, MatrixView<float> out);

}  // namespace walnut::kernels
