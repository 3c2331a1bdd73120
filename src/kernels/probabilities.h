// The softmax of a stored row, and the losses of a classifier. They run on the calling thread and use no heap.
#pragma once

#include <span>

namespace walnut::kernels {

// Sets `probabilities` to the softmax of `scores`, which must not be empty, and returns log Σ exp(scores). A score that
// is 86 or more below the highest gets exactly zero. A NaN or +inf makes all results NaN.
double SoftmaxOfRow(std::span<const float> scores, std::span<float> probabilities);

// For y = softmax(x), sets dx = y (dy - y · dy).
void SoftmaxBackward(std::span<const float> y, std::span<const float> dy, std::span<float> dx);

// Returns the sum of -t log sigmoid(z) - (1 - t) log sigmoid(-z) over the logits z and their targets t.
double SumSigmoidLosses(std::span<const float> logits, std::span<const float> targets);

}  // namespace walnut::kernels
