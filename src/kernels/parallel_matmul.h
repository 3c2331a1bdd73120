// Multithreaded matrix products. The requirements and guarantees of matmul.h hold here too, so the number of threads
// changes no bit of a result.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "core/function_ref.h"
#include "kernels/matmul.h"

namespace walnut::kernels {

// Computes out = a b, and adds `bias` [n] to every row unless it is empty.
template <typename T>
void ParallelMatMul(std::type_identity_t<Operand<T>> a, std::type_identity_t<Operand<T>> b, MatrixView<T> out,
                    std::type_identity_t<std::span<const T>> bias = {});

// How many blocks of about equal size an output is cut into.
struct Grid {
  int64_t down = 1;
  int64_t across = 1;
};

// Returns the grid on which ParallelMatMul computes a product of [m, k] and [k, n].
Grid GridFor(int64_t m, int64_t k, int64_t n);

// The rows [top, bottom) and columns [left, right) of an output. `left` is a multiple of 64.
struct OutputBlock {
  int64_t top;
  int64_t bottom;
  int64_t left;
  int64_t right;
};

// Calls `fill(bounds, block)` for each block of `out`, in parallel. It must write all of `block` before it reads any,
// because that may be scratch memory, which is copied to `out` afterwards.
template <typename T>
void FillInBlocks(Grid grid, MatrixView<T> out,
                  std::type_identity_t<FunctionRef<void(OutputBlock, MatrixView<T>)>> fill);

template <typename T>
using SerialProduct = void (*)(Operand<T> a, Operand<T> b, MatrixView<T> out, Write write);

// Works like ParallelMatMul, but calls the serial kernel `multiply` on each block of `out`.
template <typename T>
void MultiplyInBlocks(SerialProduct<T> multiply, Grid grid, Operand<T> a, Operand<T> b, MatrixView<T> out,
                      std::span<const T> bias);

// Sets `sum` to the sum of the rows, which is the gradient of a bias.
template <typename T>
void SumRows(MatrixView<const T> rows, std::span<T> sum);

}  // namespace walnut::kernels
