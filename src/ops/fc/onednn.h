// Walnut's whole interface to oneDNN. In a build without oneDNN, only onednn.cc is compiled differently.
#pragma once

#include <span>

#include "kernels/matmul.h"

namespace walnut::ops {

bool HasOneDnn();

// Works like kernels::ParallelMatMul, and is equally independent of the number of threads. Requires HasOneDnn().
void OneDnnMatMul(kernels::Operand<float> a, kernels::Operand<float> b, MatrixView<float> out,
                  std::span<const float> bias);

}  // namespace walnut::ops
