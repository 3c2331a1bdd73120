#include "models/kinds/sequence/network.h"

#include <algorithm>
#include <cmath>

#include "core/copy.h"
#include "core/parallel.h"
#include "core/random.h"
#include "graph/graph_data.h"
#include "models/kinds/sequence/context.h"
#include "walnut/training.h"

namespace walnut::models::sequence {
namespace {

constexpr float kEmbeddingDeviation = 0.02F;
constexpr int64_t kRowGrain = 4096;

// The moving average keeps this share of itself at each event, and counts this many times as much as the latest item.
constexpr float kAverageMemory = 0.8F;
constexpr float kAverageGain = 2;

Tensor DiagonalMatrix(int64_t size, float value) {
  Tensor tensor(DType::kFloat32, {size, size});
  for (int64_t i = 0; i < size; ++i) tensor.Matrix<float>()(i, i) = value;
  return tensor;
}

Tensor NormalMatrix(int64_t rows, int64_t cols, float deviation, uint64_t seed) {
  Tensor tensor = Tensor::Uninitialized(DType::kFloat32, {rows, cols});
  ParallelFor(rows, kRowGrain, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      Random random(seed, row);
      for (float& element : tensor.Matrix<float>().Row(row)) element = deviation * random.Normal();
    }
  });
  return tensor;
}

Tensor StartingLayer(const LayerShape& layer, uint64_t seed, RnnStart start) {
  if (start == RnnStart::kMovingAverage) {
    if (layer.name == "rnn/input_weights") return DiagonalMatrix(layer.rows, 1 - kAverageMemory);
    if (layer.name == "rnn/recurrent_weights") return DiagonalMatrix(layer.rows, kAverageMemory);
    if (layer.name == "fc/weights") return DiagonalMatrix(layer.rows, kAverageGain);
  }
  if (layer.name.ends_with("/bias")) return {DType::kFloat32, {layer.cols}};
  if (layer.name.ends_with("/gain")) return Tensor::Of<float>({layer.cols}, std::vector<float>(layer.cols, 1));
  // These start at zero, so that a type or a gap that training never sees has the same effect as an unknown one.
  if (layer.name == "rnn/context_weights") return {DType::kFloat32, {layer.rows, layer.cols}};
  return NormalMatrix(layer.rows, layer.cols, 1 / std::sqrt(3 * static_cast<float>(layer.cols)),
                      Hash(layer.name, seed));
}

std::vector<Value> AddVariables(Graph& graph, const Architecture& architecture, int64_t items, uint64_t seed,
                                RnnStart start) {
  graph.Variable("embeddings", NormalMatrix(items, architecture.factors, kEmbeddingDeviation, seed));
  for (const LayerShape& layer : LayerShapes(architecture)) {
    graph.Variable(layer.name, StartingLayer(layer, seed, start));
  }
  return graph.variables();
}

}  // namespace

Tensor ElementsOf(Value variable) { return *graph::NodeOf(variable).tensor; }

std::vector<LayerShape> LayerShapes(const Architecture& architecture) {
  const int64_t k = architecture.factors;
  std::vector<LayerShape> layers = {{"input_norm/gain", 1, k},   {"input_norm/bias", 1, k},
                                    {"rnn/input_weights", k, k}, {"rnn/recurrent_weights", k, k},
                                    {"rnn/bias", 1, k},          {"fc/weights", k, k},
                                    {"fc/bias", 1, k},           {"output_norm/gain", 1, k},
                                    {"output_norm/bias", 1, k}};
  if (ContextWidth(architecture) > 0) layers.push_back({"rnn/context_weights", k, ContextWidth(architecture)});
  return layers;
}

Network::Network(const Architecture& architecture, std::span<const float> biases, double dropout, uint64_t seed,
                 RnnStart start)
    : architecture_(architecture),
      loss_(BuildLoss(AddVariables(graph_, architecture, std::ssize(biases), seed, start), biases, dropout)),
      gradients_(Gradients(loss_, graph_.variables())) {}

Value Network::BuildLoss(const std::vector<Value>& variables, std::span<const float> biases, double dropout) {
  const auto weights = [&](const std::string& name) { return *std::ranges::find(variables, name, &Value::name); };
  const auto normalize = [&](Value x, const std::string& name) -> Value {
    return graph_.Apply("LayerNorm", {{"x", x}, {"gain", weights(name + "/gain")}, {"bias", weights(name + "/bias")}});
  };
  const auto drop = [&](Value x, int64_t stream) -> Value {
    return graph_.Apply("Dropout", {{"x", x}, {"seed", seed_}}, {{"rate", dropout}, {"stream", stream}});
  };

  const Value embedded = drop(normalize(Gather(weights("embeddings"), items_), "input_norm"), 0);
  std::vector<Argument<Value>> cell = {{"input", embedded},
                                       {"input_weights", weights("rnn/input_weights")},
                                       {"recurrent_weights", weights("rnn/recurrent_weights")},
                                       {"bias", weights("rnn/bias")}};
  if (ContextWidth(architecture_) > 0) {
    cell.insert(cell.end(), {{"aux_input", context_}, {"aux_input_weights", weights("rnn/context_weights")}});
  }
  const Value states = graph_.Apply("RnnSequence", cell, {{"activation", "tanh"}});
  const Value projected =
      graph_.Apply("fc", {{"Input", states}, {"W", weights("fc/weights")}, {"Bias", weights("fc/bias")}});
  const Value queries = normalize(drop(projected, 1) + embedded, "output_norm");
  return graph_.Apply("SoftmaxCrossEntropy", {{"queries", queries},
                                              {"table", weights("embeddings")},
                                              {"bias", graph_.Constant(Tensor::Of({std::ssize(biases)}, biases))},
                                              {"targets", targets_},
                                              {"candidates", candidates_}})["loss"];
}

std::vector<Feed> Network::Feeds(const Batch& batch) const {
  return {{items_, batch.items},
          {context_, batch.context},
          {targets_, batch.targets},
          {candidates_, batch.candidates},
          {seed_, batch.seed}};
}

Weights Network::Export(std::span<const float> priors) const {
  const Tensor table = ElementsOf(gradients_.front().source);
  const MatrixView embeddings = table.Matrix<float>();
  Matrix<float> items(embeddings.rows(), architecture_.width());
  ParallelFor(items.rows(), kRowGrain, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      CopyElements(embeddings.Row(item), items.Row(item));
      items.Row(item).back() = priors[item];
    }
  });
  Weights weights = {architecture_, Factors(std::move(items))};
  for (const Gradient& layer : std::span(gradients_).subspan(1)) {
    const Tensor tensor = ElementsOf(layer.source);
    Buffer<float> elements(tensor.Flat<float>().begin(), tensor.Flat<float>().end());
    weights.layers.emplace(layer.source.name(),
                           Factors(SharedArray(std::move(elements)), tensor.shape().sizes().back()));
  }
  return weights;
}

}  // namespace walnut::models::sequence
