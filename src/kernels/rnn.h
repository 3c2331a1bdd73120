// One RNN step, for every form of weights, and the RNN's run over whole sequences. Sizes are named as in walnut/rnn.h.
// Outputs and gradients must be contiguous, and must not overlap an input.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "kernels/activation.h"
#include "kernels/bias.h"
#include "kernels/int8.h"
#include "kernels/matmul.h"
#include "walnut/rnn.h"

namespace walnut::kernels {

// Unpacked int8 weights in the caller's memory, with scratch space for quantising the rows that they multiply.
struct Int8Term {
  QuantizedWeights weights;
  QuantizedRows scratch;
};

// Computes out += x weightsᵀ. An `x` with no columns adds nothing, whatever its row count and the weights are.
void AddTerm(const MatrixView<const float>& x, const MatrixView<const float>& weights, const MatrixView<float>& out);
void AddTerm(const MatrixView<const float>& x, const PackedMatrix<float>& transposed_weights,
             const MatrixView<float>& out);
void AddTerm(const MatrixView<const float>& x, const Int8Term& term, const MatrixView<float>& out);
void AddTerm(const MatrixView<const float>& x, const PackedInt8& weights, const MatrixView<float>& out);

template <typename Weights>
struct RnnLayer;

// Computes a step of a few rows on large packed weights, and returns false, having done nothing, for any other step.
// Such a step waits for its weights. If they overflow the L2 cache, reading them in the same order each time would
// evict each before its next use. So a thread's steps go through the units forwards and backwards in turn, and each
// starts with the weights that the last one left in the cache. The order changes no bit of the result.
template <typename Weights>
bool StepToAndFro(const RnnLayer<Weights>& layer, const MatrixView<const float>& x,
                  const MatrixView<const float>& aux_x, const MatrixView<const float>& state,
                  const MatrixView<float>& out);

// The weights and activation of one RNN layer. `Weights` is one of the forms that AddTerm takes.
template <typename Weights>
struct RnnLayer {
  // Computes the part of a step that does not need the state, so it can be done for all time steps at once.
  void Begin(const MatrixView<const float>& x, const MatrixView<const float>& aux_x,
             const MatrixView<float>& out) const {
    FillRows(bias, out);
    AddTerm(x, input, out);
    AddTerm(aux_x, aux, out);
  }

  // Completes what Begin left in `out`: adds the recurrent term, and applies the activation.
  void Finish(const MatrixView<const float>& state, const MatrixView<float>& out) const {
    AddTerm(state, recurrent, out);
    Activate(activation, std::span(out.data(), out.rows() * out.cols()));
  }

  // Computes a whole step. Each row of `out` depends only on the same row of the inputs, to the last bit.
  void Step(const MatrixView<const float>& x, const MatrixView<const float>& aux_x,
            const MatrixView<const float>& state, const MatrixView<float>& out) const {
    if (out.empty()) return;
    if constexpr (std::is_same_v<Weights, PackedMatrix<float>> || std::is_same_v<Weights, PackedInt8>) {
      if (StepToAndFro(*this, x, aux_x, state, out)) return;
    }
    Begin(x, aux_x, out);
    Finish(state, out);
  }

  Weights input;
  Weights aux;
  Weights recurrent;
  std::span<const float> bias;
  Activation activation;
};

// Returns a layer with packed copies of the weights. It borrows the caller's bias.
RnnLayer<PackedMatrix<float>> Pack(const RnnWeights& weights, Activation activation);
RnnLayer<PackedInt8> Pack(const HybridRnnWeights& weights, Activation activation);

// Divides T rows into S sequences. Sequence s has the rows [offsets[s], offsets[s + 1]), and may be empty.
struct Sequences {
  std::span<const int64_t> offsets;
  MatrixView<const float> initial_states;  // [S, U], or empty for zeros.
  bool is_reversed = false;                // If true, time runs from a sequence's last row to its first.
};

// Runs the layer over every sequence, in parallel. Each row of `out` [T, U] is bit for bit what `layer.Step` gives.
// The weights must be packed.
template <typename Weights>
void RunSequences(const RnnLayer<Weights>& layer, const Sequences& sequences, MatrixView<const float> x,
                  MatrixView<const float> aux_x, MatrixView<float> out);

// The results of backpropagation through time, from which the gradients of the inputs and the weights are computed.
struct UnrolledSteps {
  MatrixView<float> sum_gradients;            // [T, U]: the gradients of the pre-activation sums.
  MatrixView<float> previous_states;          // [T, U]
  MatrixView<float> initial_state_gradients;  // [S, U], or empty if they are not wanted.
};

// Backpropagates through time, in parallel, and fills `steps`. `out` is the result of RunSequences.
void UnrollBackwards(MatrixView<const float> recurrent_weights, Activation activation, const Sequences& sequences,
                     MatrixView<const float> out, MatrixView<const float> out_gradients, UnrolledSteps steps);

}  // namespace walnut::kernels
