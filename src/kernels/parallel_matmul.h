// Matrix products that are shared among threads. What matmul.h requires and promises holds here too, so the number of
// threads changes no bit.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "kernels/matmul.h"

namespace walnut::kernels {

// out = a b, plus `bias` [n] in every row unless that is empty.
template <typename T>
void ParallelMatMul(std::type_identity_t<Operand<T>> a, std::type_identity_t<Operand<T>> b, MatrixView<T> out,
                    std::type_identity_t<std::span<const T>> bias = {});

// How many blocks of about equal size an output is cut into.
struct Grid {
  int64_t down = 1;
  int64_t across = 1;
};

template <typename T>
using SerialProduct = void (*)(Operand<T> a, Operand<T> b, MatrixView<T> out, Write write);

// The same with another kernel, which gets one block of `out` at a time.
template <typename T>
void MultiplyInBlocks(SerialProduct<T> multiply, Grid grid, Operand<T> a, Operand<T> b, MatrixView<T> out,
                      std::span<const T> bias);

// Sets `sum` to the sum of the rows, which is the gradient of a bias.
template <typename T>
void SumRows(MatrixView<const T> rows, std::span<T> sum);

}  // namespace walnut::kernels
