// All that Walnut takes from oneDNN. Only the source behind this header differs in a build without it.
#pragma once

#include <span>

#include "kernels/matmul.h"

namespace walnut::ops {

bool HasOneDnn();

// As kernels::ParallelMatMul, and as independent of the number of threads. Requires HasOneDnn().
void OneDnnMatMul(kernels::Operand<float> a, kernels::Operand<float> b, MatrixView<float> out,
                  std::span<const float> bias);

}  // namespace walnut::ops
