// A bias on its way into a product, and its gradient on the way back.
#pragma once

#include <span>
#include <vector>

#include "core/copy.h"
#include "kernels/matmul.h"

namespace walnut::kernels {

// Copies `bias` into every row of `out`, for a product to accumulate onto.
template <typename T>
void FillRows(std::span<const T> bias, MatrixView<T> out) {
  for (int64_t i = 0; !out.empty() && i < out.rows(); ++i) CopyElements(bias, out.Row(i));
}

// Sets `sum` to the sum of the rows.
template <typename T>
void SumRows(MatrixView<const T> rows, std::span<T> sum) {
  if (sum.empty()) return;
  const std::vector<T> ones(rows.rows(), 1);
  ParallelMatMul(MatrixView(ones.data(), 1, rows.rows()), rows, MatrixView(sum.data(), 1, rows.cols()));
}

}  // namespace walnut::kernels
