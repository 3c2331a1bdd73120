// The exact solution of WALS rows against a fixed side: the exact solver's sweep, fold-in and explanations.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "als/objective.h"
#include "core/buffer.h"
#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::als {

// factorsᵀ factors, [k, k], in parallel. The result does not depend on the number of threads.
Matrix<float> Gramian(MatrixView<const float> factors);

// The side that is held fixed. Borrows both matrices.
struct FixedSide {
  MatrixView<const float> factors;  // [m, k]
  MatrixView<const float> gramian;  // Gramian(factors). May be empty if the unobserved weight is zero.
  int64_t rows = factors.rows();    // More, if `factors` has only those that the entries touch.
};

// Sets out[i], of [rows, k], to the solution for row i, in parallel. A row without entries becomes zero. Returns how
// many of the other rows' systems were singular; each of those gets one of its many solutions, a finite one.
int64_t SolveRows(const kernels::SparseView& rows, const FixedSide& fixed, const Objective& objective,
                  MatrixView<float> out);

// The same for one row, on the calling thread. Returns whether the solution is unique.
bool SolveRow(const kernels::SparseRow& row, const FixedSide& fixed, const Objective& objective, std::span<float> out);

// What each entry of `row` adds to u · target, where u is the row's solution. They sum to that score.
std::vector<float> Contributions(const kernels::SparseRow& row, const FixedSide& fixed, const Objective& objective,
                                 std::span<const float> target);

}  // namespace walnut::als
