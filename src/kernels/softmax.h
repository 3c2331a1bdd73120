// Softmax cross-entropy, fused with the matrix product that makes its scores. A thread holds the scores of 64 queries
// at a time, and computes each just once for the loss and all the gradients.
#pragma once

#include <cstdint>
#include <span>

#include "walnut/view.h"

namespace walnut::kernels {

// Query t scores the class c as queries[t] · table[c] + bias[c], and its softmax is over its target and the candidates.
struct SoftmaxInputs {
  MatrixView<const float> queries;      // [T, D]
  MatrixView<const float> table;        // [N, D]
  std::span<const float> bias;          // [N], or empty.
  std::span<const int64_t> targets;     // [T], below N.
  std::span<const int64_t> candidates;  // [K], below N and strictly ascending.
};

// `table` and `bias` have a row for each target, followed by a row for each candidate.
struct SoftmaxGradients {
  MatrixView<float> queries;  // [T, D]
  MatrixView<float> table;    // [T + K, D]
  std::span<float> bias;      // [T + K], or empty if it is not wanted.
};

// Returns the number of floats of scratch memory needed. It grows with K and the number of threads, but not with T.
int64_t SoftmaxScratchSize(const SoftmaxInputs& inputs);

// Returns the mean over the queries of -log softmax[target], or zero if there are no queries. Writes the gradients of
// that mean to `gradients`, unless it is null. Runs in parallel, with the same result on any number of threads. A score
// that overflows gives NaN.
double SoftmaxCrossEntropy(const SoftmaxInputs& inputs, const SoftmaxGradients* gradients, std::span<float> scratch);

}  // namespace walnut::kernels
