#include "models/kinds/blend/ranker.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kernels/activation.h"
#include "kernels/bias.h"
#include "kernels/scaling.h"

namespace walnut::models::blend {
namespace {

// A file may claim no more than these, which bound the memory that an answer takes.
constexpr int kMostLayers = 8;
constexpr int64_t kWidestLayer = 1024;

std::string LayerPrefix(size_t layer) { return fmt::format("layer{}.", layer); }

std::vector<Signal> LoadInputs(const PartReader& part, const Traits& traits) {
  const data::Ids names = part.Ids("signals");
  const std::vector<Signal> known = SignalsFor(traits);
  std::vector<Signal> inputs;
  for (int32_t input = 0; input < names.size(); ++input) {
    const auto found = std::ranges::find(known, names.Key(input), [](Signal signal) { return DefOf(signal).name; });
    part.Require(found != known.end() && std::ranges::count(inputs, *found) == 0, "signals");
    inputs.push_back(*found);
  }
  part.Require(!inputs.empty(), "signals");
  return inputs;
}

}  // namespace

Ranker::Ranker(RankerWeights weights) : weights_(std::move(weights)), packed_linear_(weights_.linear.view()) {
  tables::StringIndex names;
  for (const Signal signal : weights_.inputs) names.Add(DefOf(signal).name);
  input_names_ = data::Ids(std::move(names));
  for (const Layer& layer : weights_.layers) packed_layers_.emplace_back(layer.weights.view());
}

void Ranker::Score(const SignalValues& values, std::span<float> scores) const {
  const int64_t items = values.items();
  if (items == 0) return;
  Matrix<float> standardised(std::ssize(weights_.inputs), items);
  for (int64_t input = 0; input < standardised.rows(); ++input) {
    const std::span<const float> scaling = weights_.scaling.Row(input);
    kernels::ScaleAndClip(values[weights_.inputs[input]], scaling[0], scaling[1], kSignalLimit,
                          standardised.Row(input));
  }
  const kernels::Operand<float> signals = kernels::Transposed(standardised.view());
  kernels::MatMul<float>(signals, packed_linear_, {scores.data(), items, 1});

  Matrix<float> activations;
  for (size_t layer = 0; layer < packed_layers_.size(); ++layer) {
    Matrix<float> next(items, packed_layers_[layer].cols());
    kernels::FillRows(weights_.layers[layer].bias.elements(), next.view());
    kernels::MatMul<float>(layer == 0 ? signals : activations.view(), packed_layers_[layer], next.view(),
                           kernels::Write::kAccumulate);
    const std::span<float> outputs(next.view().data(), items * next.cols());
    if (layer + 1 < packed_layers_.size()) {
      kernels::Activate(Activation::kRelu, outputs);
    } else {
      std::ranges::transform(scores, outputs, scores.begin(), std::plus());
    }
    activations = std::move(next);
  }
}

Ranker Ranker::Load(const PartReader& part, const Traits& traits) {
  RankerWeights weights = {.inputs = LoadInputs(part, traits)};
  int64_t width = std::ssize(weights.inputs);
  weights.scaling = part.FiniteMatrix("scaling", width, 2);
  weights.linear = part.FiniteMatrix("linear", width, 1);
  const int64_t layers = part.WholeNumber("layers", kMostLayers);
  for (int64_t layer = 0; layer < layers; ++layer) {
    const PartReader own = part.Within(LayerPrefix(layer));
    const int64_t outputs = std::ssize(own.Array<float>("bias"));
    own.Require(1 <= outputs && outputs <= (layer + 1 < layers ? kWidestLayer : 1), "bias");
    weights.layers.push_back({own.FiniteMatrix("weights", width, outputs), own.FiniteMatrix("bias", 1, outputs)});
    width = outputs;
  }
  return Ranker(std::move(weights));
}

void Ranker::Save(PartWriter part) const {
  part.AddIds("signals", input_names_);
  part.AddMatrix("scaling", weights_.scaling);
  part.AddMatrix("linear", weights_.linear);
  part.SetNumber("layers", static_cast<double>(weights_.layers.size()));
  for (size_t layer = 0; layer < weights_.layers.size(); ++layer) {
    PartWriter own = part.Within(LayerPrefix(layer));
    own.AddMatrix("weights", weights_.layers[layer].weights);
    own.AddMatrix("bias", weights_.layers[layer].bias);
  }
}

Ranker SumOfSignals(std::span<const WeightedSignal> terms) {
  // Scaling down and up again by a power of two is exact, and keeps every signal clear of the clipping.
  constexpr float kHeadroom = 1024;
  std::vector<Signal> inputs;
  Matrix<float> scaling(std::ssize(terms), 2, 0);
  Buffer<float> linear;
  for (const auto [signal, weight] : terms) {
    scaling(std::ssize(inputs), 0) = 1 / kHeadroom;
    inputs.push_back(signal);
    linear.push_back(weight * kHeadroom);
  }
  return Ranker({std::move(inputs), Factors(std::move(scaling)), Factors(std::move(linear))});
}

}  // namespace walnut::models::blend
