// A fully connected layer on packed weights: out = activation(x · weights + bias), for x [N, I] and out [N, O]. The
// bias is [O], or empty. It runs in parallel, and each row of `out` depends only on its own row of `x`, to the last
// bit.
#pragma once

#include <span>

#include "kernels/int8.h"
#include "kernels/matmul.h"
#include "walnut/rnn.h"

namespace walnut::kernels {

// T is float or double.
template <typename T>
void ApplyLayer(MatrixView<const T> x, const PackedMatrix<T>& weights, std::span<const T> bias, Activation activation,
                MatrixView<T> out);

// This form quantises each row of `x`, as the hybrid RNN does. Requires I <= kMostInt8Columns.
void ApplyLayer(MatrixView<const float> x, const PackedInt8& weights, std::span<const float> bias,
                Activation activation, MatrixView<float> out);

}  // namespace walnut::kernels
