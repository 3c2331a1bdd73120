// The element-wise and row-wise steps between a network's matrix products. They run on the calling thread and use no
// heap. An output may be exactly the same memory as an input of its shape.
#pragma once

#include <cstdint>
#include <span>

#include "walnut/view.h"

namespace walnut::kernels {

// out = a x + b y.
void Combine(float a, std::span<const float> x, float b, std::span<const float> y, std::span<float> out);

// Sets row i of `out` to factors[i] times row i of `x`.
void ScaleRows(MatrixView<const float> x, std::span<const float> factors, MatrixView<float> out);

// Sets `sum` to `factor` times the sum of the rows, which are added in order.
void PoolRows(MatrixView<const float> rows, float factor, std::span<float> sum);

// Returns the first position from `begin` on whose value is above `threshold` or NaN, or else the size of `values`.
int64_t FindAbove(std::span<const float> values, int64_t begin, float threshold);

inline constexpr double kLayerNormEpsilon = 1e-5;

struct LayerNorm {
  std::span<const float> gain;
  std::span<const float> bias;
  float epsilon = kLayerNormEpsilon;
};

// For each row by itself, y = gain * (x - mean) / sqrt(variance + epsilon) + bias.
void Normalize(const LayerNorm& norm, MatrixView<const float> x, MatrixView<float> y);

struct LayerNormGradients {
  MatrixView<float> x;    // NormalizeBackward overwrites this one.
  std::span<float> gain;  // It adds to `gain` and `bias`.
  std::span<float> bias;
};

void NormalizeBackward(const LayerNorm& norm, MatrixView<const float> x, MatrixView<const float> y_gradient,
                       const LayerNormGradients& gradients);

inline constexpr int64_t kExponentColumns = 64;

// The running state of a softmax over each column, which is updated as more rows arrive.
struct RunningSoftmax {
  std::span<float, kExponentColumns> maxima;
  std::span<float, kExponentColumns> sums;
  std::span<float, kExponentColumns> shrinks;  // An output: exp(old maximum - new maximum).
};

// Adds more rows to a running softmax. With s = scores(i, j) + bias[i], it raises maxima[j] to cover s, and replaces
// the score by exp(s - maxima[j]). It multiplies sums[j] by shrinks[j], and adds the column's exponentials. An
// exponential has a relative error within 1e-6, but is never below 4e-18.
void ExponentiateColumns(MatrixView<float> scores, std::span<const float> bias, const RunningSoftmax& running);

}  // namespace walnut::kernels
