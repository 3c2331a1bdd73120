// The passes over a network's activations that lie between its matrix products. All run on the calling thread and use
// no heap. An output may be the very same memory as an input of its shape.
#pragma once

#include <cstdint>
#include <span>

#include "walnut/view.h"

namespace walnut::kernels {

// out = a x + b y.
void Combine(float a, std::span<const float> x, float b, std::span<const float> y, std::span<float> out);

// Row i of `out` is factors[i] times that of `x`.
void ScaleRows(MatrixView<const float> x, std::span<const float> factors, MatrixView<float> out);

inline constexpr double kLayerNormEpsilon = 1e-5;

struct LayerNorm {
  std::span<const float> gain;
  std::span<const float> bias;
  float epsilon = kLayerNormEpsilon;
};

// For each row by itself, y = gain * (x - mean) / sqrt(variance + epsilon) + bias.
void Normalize(const LayerNorm& norm, MatrixView<const float> x, MatrixView<float> y);

struct LayerNormGradients {
  MatrixView<float> x;    // Overwritten.
  std::span<float> gain;  // These two are added to.
  std::span<float> bias;
};

void NormalizeBackward(const LayerNorm& norm, MatrixView<const float> x, MatrixView<const float> y_gradient,
                       const LayerNormGradients& gradients);

inline constexpr int64_t kExponentColumns = 64;

// The state of a softmax down each column, as its rows arrive.
struct RunningSoftmax {
  std::span<float, kExponentColumns> maxima;
  std::span<float, kExponentColumns> sums;
  std::span<float, kExponentColumns> shrinks;  // Written: exp(old maximum - new maximum).
};

// Raises the maxima to cover scores(i, j) + bias[i], replaces each score by the exponential of that less its maximum,
// and adds those to the shrunken sums. An exponential is good to 1e-6 of itself, but never below 4e-18.
void ExponentiateColumns(MatrixView<float> scores, std::span<const float> bias, const RunningSoftmax& running);

}  // namespace walnut::kernels
