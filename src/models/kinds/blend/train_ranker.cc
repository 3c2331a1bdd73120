#include "models/kinds/blend/train_ranker.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "core/progress.h"
#include "core/random.h"
#include "kernels/scaling.h"
#include "walnut/network.h"
#include "walnut/training.h"

namespace walnut::models::blend {
namespace {

constexpr int64_t kListsInStep = 16;
constexpr int64_t kRankerEpochs = 10;
constexpr int64_t kMostNetworkSteps = 3000;
constexpr int64_t kMostLinearSteps = 1000;
constexpr int64_t kFewestSteps = 100;
constexpr double kFirstRate = 0.01;  // It falls linearly to zero.
constexpr double kWeightDecay = 0.01;

// The signals' means and deviations are taken from about this many lists.
constexpr int64_t kListsForScaling = 2000;

// Returns RankerWeights::scaling. A signal that never varies is scaled to zero.
Factors Standardisation(std::span<const ExampleView> lists, int64_t signals) {
  Matrix<float> scaling(signals, 2, 0);
  std::vector<float> values;
  for (int64_t signal = 0; signal < signals; ++signal) {
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (int64_t i = 0; i < std::ssize(lists); i += CeilDiv(std::ssize(lists), kListsForScaling)) {
      values.resize(lists[i].size());
      lists[i].example->signals[signal].Unpack(lists[i].first(), values);
      count += static_cast<double>(values.size());
      for (const double value : values) {
        sum += value;
        squares += value * value;
      }
    }
    const double mean = sum / count;
    const double variance = squares / count - mean * mean;
    if (variance < 1e-8) continue;
    scaling(signal, 0) = static_cast<float>(1 / std::sqrt(variance));
    scaling(signal, 1) = static_cast<float>(-mean / std::sqrt(variance));
  }
  return Factors(std::move(scaling));
}

struct ListBatch {
  Tensor signals;  // [candidates, signals], with a LoD that divides the lists.
  Tensor targets;  // [candidates, 1]
};

ListBatch BatchOf(std::span<const ExampleView> lists, const Factors& scaling) {
  std::vector<int64_t> offsets = {0};
  for (const ExampleView& list : lists) offsets.push_back(offsets.back() + list.size());
  ListBatch batch = {Tensor::Uninitialized(DType::kFloat32, {offsets.back(), scaling.view().rows()}),
                     Tensor(DType::kFloat32, {offsets.back(), 1})};
  std::vector<float> values;
  for (size_t i = 0; i < lists.size(); ++i) {
    const MatrixView<float> rows = batch.signals.Matrix<float>().Rows(offsets[i], offsets[i + 1]);
    values.resize(rows.rows());
    for (int64_t signal = 0; signal < rows.cols(); ++signal) {
      lists[i].example->signals[signal].Unpack(lists[i].first(), values);
      kernels::ScaleAndClip(values, scaling.Row(signal)[0], scaling.Row(signal)[1], kSignalLimit, values);
      for (int64_t row = 0; row < rows.rows(); ++row) rows(row, signal) = values[row];
    }
    const float weight = 1 / std::sqrt(static_cast<float>(lists[i].held_out()));
    for (const int32_t hit : lists[i].Hits()) batch.targets.Flat<float>()[offsets[i] + hit] = weight;
  }
  batch.signals.set_lod({std::move(offsets)});
  return batch;
}

// The graph of Ranker::Score, with its loss and a step of AdamW.
class RankerGraph {
 public:
  RankerGraph(int64_t signals, std::span<const int64_t> hidden_widths, uint64_t seed)
      : random_(seed), signals_(graph_.Input("signals", DType::kFloat32, {kUnknown, signals})) {
    Value scores = Fc(signals_, AddWeights({signals, 1}, 0));
    Value hidden = signals_;
    for (const int64_t width : hidden_widths) hidden = AddLayer(hidden, width, Activation::kRelu);
    if (!hidden_widths.empty()) scores = scores + AddLayer(hidden, 1, Activation::kNone);
    step_ = Adam(Gradients(ListSoftmaxCrossEntropy(scores, targets_), weights_), rate_);
    for (const Value weights : weights_) step_.push_back(Assign(weights, Scale(weights, decay_)));
  }

  void Step(const ListBatch& batch, double rate) {
    const auto scalar = [](double value) { return Tensor::Of<float>({}, {static_cast<float>(value)}); };
    graph_.Run({{signals_, batch.signals},
                {targets_, batch.targets},
                {rate_, scalar(rate)},
                {decay_, scalar(1 - rate * kWeightDecay)}},
               {}, step_);
  }

  // Fills in the linear path and the layers.
  void Export(RankerWeights& out) {
    std::vector<Factors> matrices;
    for (const Tensor& tensor : graph_.Run({}, weights_)) {
      Buffer<float> elements(tensor.Flat<float>().begin(), tensor.Flat<float>().end());
      matrices.emplace_back(SharedArray(std::move(elements)), tensor.shape()[1]);
    }
    out.linear = matrices.front();
    for (size_t i = 1; i < matrices.size(); i += 2) out.layers.push_back({matrices[i], matrices[i + 1]});
  }

 private:
  Value AddWeights(const Shape& shape, float deviation) {
    Tensor start(DType::kFloat32, shape);
    for (float& weight : start.Flat<float>()) weight = deviation * random_.Normal();
    return weights_.emplace_back(graph_.Variable(fmt::format("weights{}", weights_.size()), start));
  }

  Value AddLayer(Value input, int64_t outputs, Activation activation) {
    const int64_t inputs = input.shape()[1];
    const Value weights = AddWeights({inputs, outputs}, 1 / std::sqrt(3 * static_cast<float>(inputs)));
    return Fc(input, weights, AddWeights({1, outputs}, 0), activation);
  }

  Random random_;
  Graph graph_;
  Value signals_;
  Value targets_ = graph_.Input("targets", DType::kFloat32, {kUnknown, 1});
  Value rate_ = graph_.Input("rate", DType::kFloat32, {});
  Value decay_ = graph_.Input("decay", DType::kFloat32, {});
  std::vector<Value> weights_;  // The linear path's, and then the weights and the bias of each layer.
  std::vector<Node> step_;
};

}  // namespace

Ranker TrainRanker(std::span<const ExampleView> lists, std::span<const Signal> signals,
                   std::span<const int64_t> hidden_widths, uint64_t seed) {
  RankerWeights weights = {.inputs = {signals.begin(), signals.end()},
                           .scaling = Standardisation(lists, std::ssize(signals))};
  RankerGraph graph(std::ssize(signals), hidden_widths, seed);
  const int64_t steps = std::clamp(kRankerEpochs * std::ssize(lists) / kListsInStep, kFewestSteps,
                                   hidden_widths.empty() ? kMostLinearSteps : kMostNetworkSteps);
  Stage stage("fitting the ranker", steps);
  Random random(seed, 1);
  std::vector<ExampleView> order(lists.begin(), lists.end());
  const int64_t batch = std::min(kListsInStep, std::ssize(order));
  int64_t next = 0;  // The lists before this one have had their turn in the current epoch.
  for (int64_t step = 0; step < steps; ++step) {
    if (next + batch > std::ssize(order)) next = 0;
    for (int64_t i = next; i < next + batch; ++i) std::swap(order[i], order[i + random.Below(std::ssize(order) - i)]);
    const double rate = kFirstRate * static_cast<double>(steps - step) / static_cast<double>(steps);
    graph.Step(BatchOf(std::span(order).subspan(next, batch), weights.scaling), rate);
    next += batch;
    stage.Advance();
  }
  graph.Export(weights);
  return Ranker(std::move(weights));
}

}  // namespace walnut::models::blend
