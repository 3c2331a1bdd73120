#include <variant>
#include <vector>

#include "core/copy.h"
#include "core/errors.h"
#include "kernels/rnn.h"
#include "ops/rnn/checks.h"

namespace walnut {
namespace {

template <typename T>
void CheckLayout(std::string_view name, MatrixView<const T> weights, int64_t units) {
  if (weights.rows() != units || weights.cols() < 0) {
    throw InvalidArgument("expected {} to have a row for each of the {} units in bias, got {} x {}", name, units,
                          weights.rows(), weights.cols());
  }
}

template <typename T>
void CheckWeights(MatrixView<const T> input, MatrixView<const T> aux, MatrixView<const T> recurrent, int64_t units) {
  CheckLayout("input_weights", input, units);
  if (aux.cols() != 0) CheckLayout("aux_input_weights", aux, units);
  if (recurrent.rows() != units || recurrent.cols() != units) {
    throw InvalidArgument("expected recurrent_weights to be {0} x {0}, for the {0} units in bias, got {1} x {2}", units,
                          recurrent.rows(), recurrent.cols());
  }
}

void Check(const RnnWeights& weights) {
  CheckWeights(weights.input_weights, weights.aux_input_weights, weights.recurrent_weights, std::ssize(weights.bias));
}

void Check(const HybridRnnWeights& weights) {
  CheckWeights(weights.input_weights.values, weights.aux_input_weights.values, weights.recurrent_weights.values,
               std::ssize(weights.bias));
  ops::CheckInt8Columns("input_weights", weights.input_weights.values.cols());
  ops::CheckInt8Columns("aux_input_weights", weights.aux_input_weights.values.cols());
  ops::CheckInt8Columns("recurrent_weights", weights.recurrent_weights.values.cols());
}

// The result points into `values`.
QuantizedWeights QuantizeInto(std::vector<int8_t>& values, MatrixView<const float> weights) {
  std::vector<float> dense;
  for (int64_t unit = 0; unit < weights.rows(); ++unit) {
    dense.insert(dense.end(), weights.Row(unit).begin(), weights.Row(unit).end());
  }
  values.resize(dense.size());
  return {{values.data(), weights.rows(), weights.cols()}, QuantizeWeights(dense, values)};
}

}  // namespace

struct RnnCell::Packed {
  template <typename Weights>
  Packed(Weights weights, Activation activation) : bias(weights.bias.begin(), weights.bias.end()) {
    Check(weights);
    ops::CheckActivation(activation);
    weights.bias = bias;
    layer = kernels::Pack(weights, activation);
  }

  Buffer<float> bias;
  std::variant<kernels::RnnLayer<kernels::PackedMatrix<float>>, kernels::RnnLayer<kernels::PackedInt8>> layer;
};

RnnCell::RnnCell(const RnnWeights& weights, Activation activation)
    : input_size_(weights.input_weights.cols()),
      aux_input_size_(weights.aux_input_weights.cols()),
      num_units_(std::ssize(weights.bias)),
      packed_(std::make_shared<const Packed>(weights, activation)) {}

RnnCell::RnnCell(const HybridRnnWeights& weights, Activation activation)
    : input_size_(weights.input_weights.values.cols()),
      aux_input_size_(weights.aux_input_weights.values.cols()),
      num_units_(std::ssize(weights.bias)),
      packed_(std::make_shared<const Packed>(weights, activation)) {}

RnnCell RnnCell::Quantized(const RnnWeights& weights, Activation activation) {
  Check(weights);
  std::vector<int8_t> input, aux, recurrent;
  return {HybridRnnWeights{QuantizeInto(input, weights.input_weights), QuantizeInto(aux, weights.aux_input_weights),
                           QuantizeInto(recurrent, weights.recurrent_weights), weights.bias},
          activation};
}

void RnnCell::Step(std::span<const float> input, std::span<float> hidden_state, std::span<float> output) const {
  Step(input, {}, hidden_state, output);
}

void RnnCell::Step(std::span<const float> input, std::span<const float> aux_input, std::span<float> hidden_state,
                   std::span<float> output) const {
  if (num_units_ == 0 && hidden_state.empty() && output.empty()) return;
  if (num_units_ == 0 || std::ssize(hidden_state) % num_units_ != 0) {
    throw InvalidArgument("expected hidden_state and output to hold whole rows of {} units, got {} and {} elements",
                          num_units_, hidden_state.size(), output.size());
  }
  const int64_t batch = std::ssize(hidden_state) / num_units_;
  const MatrixView x = ops::AsMatrix("input", input, batch, input_size_);
  const MatrixView aux_x = ops::AsMatrix("aux_input", aux_input, batch, aux_input_size_);
  const MatrixView out = ops::AsMatrix("output", output, batch, num_units_);
  ops::NamedBuffer("output", output)
      .CheckApartFrom({{"input", input}, {"aux_input", aux_input}, {"hidden_state", hidden_state}});
  std::visit([&](const auto& layer) { layer.Step(x, aux_x, {hidden_state.data(), batch, num_units_}, out); },
             packed_->layer);
  CopyElements(output, hidden_state);
}

}  // namespace walnut
