// Dot products of chosen rows. These functions round identically, so a pair gets the same score from each of them.
#pragma once

#include <cstdint>
#include <span>

#include "walnut/view.h"

namespace walnut::kernels {

// Returns a · b. Requires equal sizes.
float Dot(std::span<const float> a, std::span<const float> b);

// out[e] = vector · matrix[rows[e]]. Requires indices in range.
void DotRows(std::span<const float> vector, MatrixView<const float> matrix, std::span<const int32_t> rows,
             std::span<float> out);

// out[e] = a[pairs(e, 0)] · b[pairs(e, 1)]: the entries of a bᵀ under a mask. Requires a [p, d], b [q, d], and
// pairs [n, 2] in range.
void MaskedProduct(MatrixView<const float> a, MatrixView<const float> b, MatrixView<const int64_t> pairs,
                   std::span<float> out);

}  // namespace walnut::kernels
