// What the benchmarks of dense maths share.
#pragma once

#include <benchmark/benchmark.h>

#include "core/buffer.h"
#include "core/random.h"
#include "walnut/tensor.h"

namespace walnut::bench {

inline Matrix<float> NormalMatrix(int64_t rows, int64_t cols, uint64_t seed = 0, float deviation = 1) {
  Matrix<float> matrix(rows, cols);
  Random random(seed);
  for (float& x : std::span(matrix.view().data(), rows * cols)) x = deviation * random.Normal();
  return matrix;
}

inline Tensor NormalTensor(int64_t rows, int64_t cols, uint64_t seed = 0, float deviation = 1) {
  return Tensor::Of<float>({rows, cols}, NormalMatrix(rows, cols, seed, deviation).Release());
}

// Reports the rate of arithmetic, at two operations for each multiplication in an iteration.
inline void CountFlops(benchmark::State& state, int64_t multiplications) {
  state.counters["FLOP"] = {2.0 * static_cast<double>(multiplications), benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace walnut::bench
