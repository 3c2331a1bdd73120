// The plain functions of walnut/rnn.h, and the checks behind them.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "kernels/rnn.h"
#include "ops/rnn/checks.h"

namespace walnut {
namespace ops {

void CheckActivation(Activation activation) {
  if (static_cast<size_t>(activation) < kActivationNames.size()) return;
  throw InvalidArgument("expected an activation code from 0 to {}, got {}", kActivationNames.size() - 1,
                        static_cast<int>(activation));
}

void CheckInt8Columns(std::string_view weights, int64_t columns) {
  if (columns <= kernels::kMostInt8Columns) return;
  throw InvalidArgument("expected the int8 {} to have at most {} columns, so that their sums fit an int32, got {}",
                        weights, kernels::kMostInt8Columns, columns);
}

void NamedBuffer::ThrowOverlap(const NamedBuffer& other) const {
  throw InvalidArgument("expected {} to have memory of its own, but it overlaps {}", name_, other.name_);
}

void ThrowWrongSize(std::string_view name, size_t size, int64_t rows, int64_t cols) {
  throw InvalidArgument("expected {} to hold {} x {} elements, got {}", name, rows, cols, size);
}

}  // namespace ops

namespace {

using ops::AsMatrix;
using ops::NamedBuffer;

struct Sizes {
  int64_t input;
  int64_t aux;
  int64_t units;
  int64_t batch;
};

// The arguments that all four overloads have.
template <typename Weight>
struct Buffers {
  std::span<const float> input;
  std::span<const Weight> input_weights;
  std::span<const float> aux_input;
  std::span<const Weight> aux_input_weights;
  std::span<const Weight> recurrent_weights;
  std::span<const float> bias;
  std::span<float> hidden_state;
  std::span<float> output;

  void CheckUntouchedBy(const NamedBuffer& written) const {
    written.CheckApartFrom({{"input", input},
                            {"input_weights", input_weights},
                            {"aux_input", aux_input},
                            {"aux_input_weights", aux_input_weights},
                            {"recurrent_weights", recurrent_weights},
                            {"bias", bias},
                            {"hidden_state", hidden_state}});
  }
};

// The same once they have passed. Without an auxiliary term, its two matrices have no columns.
template <typename Weight>
struct CheckedStep {
  CheckedStep(const Buffers<Weight>& given, Sizes sizes, Activation activation) {
    if (std::min({sizes.input, sizes.aux, sizes.units, sizes.batch}) < 0) {
      throw InvalidArgument(
          "expected no negative size, got input_size {}, aux_input_size {}, num_units {}, batch_size {}", sizes.input,
          sizes.aux, sizes.units, sizes.batch);
    }
    ops::CheckActivation(activation);
    if (given.aux_input.empty() && given.aux_input_weights.empty()) sizes.aux = 0;
    input = AsMatrix("input", given.input, sizes.batch, sizes.input);
    input_weights = AsMatrix("input_weights", given.input_weights, sizes.units, sizes.input);
    aux_input = AsMatrix("aux_input", given.aux_input, sizes.batch, sizes.aux);
    aux_input_weights = AsMatrix("aux_input_weights", given.aux_input_weights, sizes.units, sizes.aux);
    recurrent_weights = AsMatrix("recurrent_weights", given.recurrent_weights, sizes.units, sizes.units);
    AsMatrix("bias", given.bias, 1, sizes.units);
    state = AsMatrix("hidden_state", given.hidden_state, sizes.batch, sizes.units);
    output = AsMatrix("output", given.output, sizes.batch, sizes.units);
    given.CheckUntouchedBy({"output", given.output});
  }

  template <typename Weights>
  void Run(const kernels::RnnLayer<Weights>& layer) const {
    layer.Step(input, aux_input, state, output);
    std::copy_n(output.data(), output.rows() * output.cols(), state.data());
  }

  MatrixView<const float> input, aux_input;
  MatrixView<const Weight> input_weights, aux_input_weights, recurrent_weights;
  MatrixView<float> state, output;
};

// Puts the function's name in front of its errors, as an operator's are.
template <typename Body>
void AsRnnBatchStep(const Body& body) try {
  body();
} catch (const Error& error) {
  throw Error(error.code(), fmt::format("RnnBatchStep: {}", error.what()));
}

}  // namespace

std::string_view Name(Activation activation) {
  ops::CheckActivation(activation);
  return ops::kActivationNames[static_cast<size_t>(activation)];
}

Activation ParseActivation(std::string_view name) {
  const auto* found = std::ranges::find(ops::kActivationNames, name);
  if (found == ops::kActivationNames.end()) {
    throw InvalidArgument("expected one of the activations {}, got {}", fmt::join(ops::kActivationNames, ", "),
                          Quoted(name));
  }
  return static_cast<Activation>(found - ops::kActivationNames.begin());
}

void RnnBatchStep(std::span<const float> input, std::span<const float> input_weights,
                  std::span<const float> recurrent_weights, std::span<const float> bias, int64_t input_size,
                  int64_t num_units, int64_t batch_size, Activation activation, std::span<float> hidden_state,
                  std::span<float> output) {
  RnnBatchStep(input, input_weights, {}, {}, recurrent_weights, bias, input_size, 0, num_units, batch_size, activation,
               hidden_state, output);
}

void RnnBatchStep(std::span<const float> input, std::span<const float> input_weights, std::span<const float> aux_input,
                  std::span<const float> aux_input_weights, std::span<const float> recurrent_weights,
                  std::span<const float> bias, int64_t input_size, int64_t aux_input_size, int64_t num_units,
                  int64_t batch_size, Activation activation, std::span<float> hidden_state, std::span<float> output) {
  AsRnnBatchStep([&] {
    const CheckedStep<float> step(
        {input, input_weights, aux_input, aux_input_weights, recurrent_weights, bias, hidden_state, output},
        {input_size, aux_input_size, num_units, batch_size}, activation);
    step.Run<MatrixView<const float>>(
        {step.input_weights, step.aux_input_weights, step.recurrent_weights, bias, activation});
  });
}

void RnnBatchStep(std::span<const float> input, std::span<const int8_t> input_weights, float input_weights_scale,
                  std::span<const int8_t> recurrent_weights, float recurrent_weights_scale, std::span<const float> bias,
                  int64_t input_size, int64_t num_units, int64_t batch_size, Activation activation,
                  std::span<int8_t> quantized_input, std::span<int8_t> quantized_hidden_state,
                  std::span<float> scaling_factors, std::span<float> hidden_state, std::span<float> output) {
  RnnBatchStep(input, input_weights, input_weights_scale, {}, {}, 1, recurrent_weights, recurrent_weights_scale, bias,
               input_size, 0, num_units, batch_size, activation, quantized_input, {}, quantized_hidden_state,
               scaling_factors, hidden_state, output);
}

void RnnBatchStep(std::span<const float> input, std::span<const int8_t> input_weights, float input_weights_scale,
                  std::span<const float> aux_input, std::span<const int8_t> aux_input_weights,
                  float aux_input_weights_scale, std::span<const int8_t> recurrent_weights,
                  float recurrent_weights_scale, std::span<const float> bias, int64_t input_size,
                  int64_t aux_input_size, int64_t num_units, int64_t batch_size, Activation activation,
                  std::span<int8_t> quantized_input, std::span<int8_t> quantized_aux_input,
                  std::span<int8_t> quantized_hidden_state, std::span<float> scaling_factors,
                  std::span<float> hidden_state, std::span<float> output) {
  AsRnnBatchStep([&] {
    const Buffers<int8_t> buffers = {input, input_weights, aux_input, aux_input_weights, recurrent_weights,
                                     bias,  hidden_state,  output};
    const CheckedStep step(buffers, {input_size, aux_input_size, num_units, batch_size}, activation);
    const NamedBuffer factors("scaling_factors", scaling_factors);
    AsMatrix("scaling_factors", scaling_factors, batch_size, 1);
    buffers.CheckUntouchedBy(factors);
    factors.CheckApartFrom({{"output", output}});
    // The terms take turns, so their scratch buffers may overlap one another.
    const auto term = [&](QuantizedWeights weights, std::string_view name, std::span<int8_t> scratch) {
      ops::CheckInt8Columns("weights", weights.values.cols());
      buffers.CheckUntouchedBy({name, scratch});
      NamedBuffer(name, scratch).CheckApartFrom({factors, {"output", output}});
      return kernels::Int8Term{weights, {AsMatrix(name, scratch, batch_size, weights.values.cols()), scaling_factors}};
    };
    if (step.aux_input.cols() == 0) quantized_aux_input = {};
    step.Run<kernels::Int8Term>(
        {term({step.input_weights, input_weights_scale}, "quantized_input", quantized_input),
         term({step.aux_input_weights, aux_input_weights_scale}, "quantized_aux_input", quantized_aux_input),
         term({step.recurrent_weights, recurrent_weights_scale}, "quantized_hidden_state", quantized_hidden_state),
         bias, activation});
  });
}

float QuantizeWeights(std::span<const float> weights, std::span<int8_t> quantized) {
  const int64_t count = std::ssize(weights);
  const MatrixView row = AsMatrix("quantized", quantized, 1, count);
  NamedBuffer("quantized", quantized).CheckApartFrom({{"weights", weights}});
  const auto bad = std::ranges::find_if(weights, [](float weight) { return !std::isfinite(weight); });
  if (bad != weights.end()) {
    throw InvalidArgument("expected finite weights to quantise, got {} at element {}", *bad, bad - weights.begin());
  }
  float scale = 0;
  kernels::Quantize({weights.data(), 1, count}, {row, {&scale, 1}});
  return scale == 0 ? 1 : scale;
}

}  // namespace walnut
