#pragma once

#include <span>

#include "core/copy.h"
#include "walnut/view.h"

namespace walnut::kernels {

// Copies `bias` into every row of `out`, for a product to accumulate onto.
template <typename T>
void FillRows(std::span<const T> bias, MatrixView<T> out) {
  for (int64_t i = 0; !out.empty() && i < out.rows(); ++i) CopyElements(bias, out.Row(i));
}

}  // namespace walnut::kernels
