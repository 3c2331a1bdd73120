// One time step of a plain RNN for a whole batch, in float or with int8 weights. For each row b of the batch:
//
//   output[b]       = activation(bias + input_weights · input[b] + aux_input_weights · aux_input[b]
//                                     + recurrent_weights · hidden_state[b])
//   hidden_state[b] = output[b]
//
// Below, B is the batch size, I the input size, A the auxiliary input's size and U the number of units. Buffers are
// dense and row-major, and weights have one row for each unit. A row's result never depends on the rest of its batch.
// Steps run on the calling thread. A bad argument throws InvalidArgument before anything is written.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "walnut/view.h"

namespace walnut {

// The enumerators have TFLite's values. kSignBit gives 1 where the sign bit is set, and otherwise 0.
enum class Activation { kNone = 0, kRelu = 1, kReluN1To1 = 2, kRelu6 = 3, kTanh = 4, kSignBit = 5, kSigmoid = 6 };

// The names are "none", "relu", "relu_n1_to_1", "relu6", "tanh", "sign_bit" and "sigmoid".
std::string_view Name(Activation activation);
Activation ParseActivation(std::string_view name);

// Runs one step on the caller's buffers, with TFLite's order of arguments. It allocates nothing.
//
// The buffers must have exactly these sizes: input [B, I], input_weights [U, I], recurrent_weights [U, U], bias [U],
// and hidden_state and output [B, U]. `output` must not overlap another buffer.
void RnnBatchStep(std::span<const float> input, std::span<const float> input_weights,
                  std::span<const float> recurrent_weights, std::span<const float> bias, int64_t input_size,
                  int64_t num_units, int64_t batch_size, Activation activation, std::span<float> hidden_state,
                  std::span<float> output);

// This form adds aux_input [B, A] and aux_input_weights [U, A]. If both are empty, their term is left out.
void RnnBatchStep(std::span<const float> input, std::span<const float> input_weights, std::span<const float> aux_input,
                  std::span<const float> aux_input_weights, std::span<const float> recurrent_weights,
                  std::span<const float> bias, int64_t input_size, int64_t aux_input_size, int64_t num_units,
                  int64_t batch_size, Activation activation, std::span<float> hidden_state, std::span<float> output);

// The hybrid form, in which a weight is its int8 value times its matrix's scale. Each row of the input and the state is
// quantised to int8 with a scale of its own, and the products are summed exactly, so I, A and U are at most 132,104.
//
// The scratch buffers are quantized_input [B, I], quantized_hidden_state [B, U] and scaling_factors [B].
void RnnBatchStep(std::span<const float> input, std::span<const int8_t> input_weights, float input_weights_scale,
                  std::span<const int8_t> recurrent_weights, float recurrent_weights_scale, std::span<const float> bias,
                  int64_t input_size, int64_t num_units, int64_t batch_size, Activation activation,
                  std::span<int8_t> quantized_input, std::span<int8_t> quantized_hidden_state,
                  std::span<float> scaling_factors, std::span<float> hidden_state, std::span<float> output);

// This hybrid form adds an auxiliary input, and its scratch buffer quantized_aux_input [B, A].
void RnnBatchStep(std::span<const float> input, std::span<const int8_t> input_weights, float input_weights_scale,
                  std::span<const float> aux_input, std::span<const int8_t> aux_input_weights,
                  float aux_input_weights_scale, std::span<const int8_t> recurrent_weights,
                  float recurrent_weights_scale, std::span<const float> bias, int64_t input_size,
                  int64_t aux_input_size, int64_t num_units, int64_t batch_size, Activation activation,
                  std::span<int8_t> quantized_input, std::span<int8_t> quantized_aux_input,
                  std::span<int8_t> quantized_hidden_state, std::span<float> scaling_factors,
                  std::span<float> hidden_state, std::span<float> output);

// Rounds a matrix of finite weights to int8, for the hybrid form. Returns its scale, which is the largest magnitude
// divided by 127, or 1 if all weights are zero.
[[nodiscard]] float QuantizeWeights(std::span<const float> weights, std::span<int8_t> quantized);

struct RnnWeights {
  MatrixView<const float> input_weights;      // [U, I]
  MatrixView<const float> aux_input_weights;  // [U, A], or left out.
  MatrixView<const float> recurrent_weights;  // [U, U]
  std::span<const float> bias;                // [U]
};

struct QuantizedWeights {
  MatrixView<const int8_t> values;
  float scale = 1;
};

struct HybridRnnWeights {
  QuantizedWeights input_weights;
  QuantizedWeights aux_input_weights;
  QuantizedWeights recurrent_weights;
  std::span<const float> bias;
};

// Runs RnnBatchStep's step on its own copy of the weights, packed once into the order that is fastest to read:
//
//   const walnut::RnnCell cell = walnut::RnnCell::Quantized(weights, walnut::Activation::kTanh);
//   for (std::span<const float> event : events) cell.Step(event, state, output);
//
// A cell holds no state and never changes, so any number of threads may step with it. Copies share the weights.
class RnnCell {
 public:
  RnnCell(const RnnWeights& weights, Activation activation);
  RnnCell(const HybridRnnWeights& weights, Activation activation);

  // Makes a hybrid cell from float weights, which it rounds with QuantizeWeights.
  static RnnCell Quantized(const RnnWeights& weights, Activation activation);

  int64_t input_size() const { return input_size_; }
  int64_t aux_input_size() const { return aux_input_size_; }
  int64_t num_units() const { return num_units_; }

  // Runs one step. The size of `hidden_state` gives the batch size. A step allocates nothing, unless the cell is hybrid
  // and I, A or U is over 32,768.
  void Step(std::span<const float> input, std::span<float> hidden_state, std::span<float> output) const;
  void Step(std::span<const float> input, std::span<const float> aux_input, std::span<float> hidden_state,
            std::span<float> output) const;

 private:
  struct Packed;

  int64_t input_size_;
  int64_t aux_input_size_;
  int64_t num_units_;
  std::shared_ptr<const Packed> packed_;
};

}  // namespace walnut
