// The RNN's step, for every form of weights, and its run over whole sequences. Sizes are as in walnut/rnn.h. Outputs
// and gradients are dense, and overlap no input.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/activation.h"
#include "kernels/bias.h"
#include "kernels/int8.h"
#include "kernels/matmul.h"
#include "walnut/rnn.h"

namespace walnut::kernels {

// int8 weights where the caller has them, with room to quantise what they multiply.
struct Int8Term {
  QuantizedWeights weights;
  QuantizedRows scratch;
};

// out += x weightsᵀ. An `x` without columns adds nothing, whatever its other size and the weights are.
void AddTerm(MatrixView<const float> x, MatrixView<const float> weights, MatrixView<float> out);
void AddTerm(MatrixView<const float> x, const PackedMatrix<float>& transposed_weights, MatrixView<float> out);
void AddTerm(MatrixView<const float> x, const Int8Term& term, MatrixView<float> out);
void AddTerm(MatrixView<const float> x, const PackedInt8& weights, MatrixView<float> out);

// `Weights` is one of the forms that AddTerm takes.
template <typename Weights>
struct RnnLayer {
  // The part of a step that does not need the state, and so can be done for all times at once.
  void Begin(MatrixView<const float> x, MatrixView<const float> aux_x, MatrixView<float> out) const {
    FillRows(bias, out);
    AddTerm(x, input, out);
    AddTerm(aux_x, aux, out);
  }

  void Finish(MatrixView<const float> state, MatrixView<float> out) const {
    AddTerm(state, recurrent, out);
    Activate(activation, std::span(out.data(), out.rows() * out.cols()));
  }

  // A row of `out` depends on its own rows of the inputs alone, to the last bit.
  void Step(MatrixView<const float> x, MatrixView<const float> aux_x, MatrixView<const float> state,
            MatrixView<float> out) const {
    if (out.empty()) return;
    Begin(x, aux_x, out);
    Finish(state, out);
  }

  Weights input;
  Weights aux;
  Weights recurrent;
  std::span<const float> bias;
  Activation activation;
};

// The layer still points to the caller's bias.
RnnLayer<PackedMatrix<float>> Pack(const RnnWeights& weights, Activation activation);
RnnLayer<PackedInt8> Pack(const HybridRnnWeights& weights, Activation activation);

// Sequence s is the rows from offsets[s] to offsets[s + 1], of T rows in all. It may be empty.
struct Sequences {
  std::span<const int64_t> offsets;
  MatrixView<const float> initial_states;  // [S, U], or empty for zeros.
};

// Gives each row of `out` [T, U] the bits that `layer.Step` would. This and the next share their work among threads.
void RunSequences(const RnnLayer<PackedMatrix<float>>& layer, const Sequences& sequences, MatrixView<const float> x,
                  MatrixView<const float> aux_x, MatrixView<float> out);

// What the gradients of a step's inputs and weights follow from.
struct UnrolledSteps {
  MatrixView<float> sum_gradients;            // [T, U]: of what the activation was applied to.
  MatrixView<float> previous_states;          // [T, U]
  MatrixView<float> initial_state_gradients;  // [S, U], or empty if they are not wanted.
};

// Backpropagation through time. `out` is what RunSequences gave.
void UnrollBackwards(MatrixView<const float> recurrent_weights, Activation activation, const Sequences& sequences,
                     MatrixView<const float> out, MatrixView<const float> out_gradients, UnrolledSteps steps);

}  // namespace walnut::kernels
