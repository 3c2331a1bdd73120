// The next-item network as a graph, from a batch to its loss and gradients. It has no optimiser, so its owner decides
// how the gradients are applied. encoder.h has the same forward pass without a graph, for answering. Change the two
// together: the test SequenceEncoder.GivesTheScoresThatTheGraphTrains compares them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/kinds/sequence/weights.h"
#include "walnut/gradient.h"
#include "walnut/graph.h"

namespace walnut::models::sequence {

struct Batch {
  Tensor items;       // int64 [T], with a LoD that groups them into windows.
  Tensor context;     // float32 [T, ContextWidth]
  Tensor targets;     // int64 [T]: the item that followed each of `items`.
  Tensor candidates;  // int64 [K], ascending: the items that the softmax compares the targets with.
  Tensor seed;        // int64 []: the seed of the dropout.
};

// Returns a tensor that shares the variable's storage. Running the graph would return a copy.
Tensor ElementsOf(Value variable);

// What the RNN computes before any training.
enum class RnnStart {
  kRandom,
  kMovingAverage,  // The average of the latest events' embeddings, which a random RNN needs many events to learn.
};

class Network {
 public:
  // `biases` has a constant for each item, which is added to its score during training. An item's starting embedding
  // depends only on the seed and the item's index.
  Network(const Architecture& architecture, std::span<const float> biases, double dropout, uint64_t seed,
          RnnStart start = RnnStart::kRandom);

  Graph& graph() { return graph_; }
  Value loss() const { return loss_; }

  // The first gradient is that of the variable "embeddings", and is row-sparse. One follows for each of LayerShapes.
  const std::vector<Gradient>& gradients() const { return gradients_; }

  std::vector<Feed> Feeds(const Batch& batch) const;

  // Returns a copy of the variables' current values.
  Weights Export(std::span<const float> priors) const;

 private:
  Value BuildLoss(const std::vector<Value>& variables, std::span<const float> biases, double dropout);

  Architecture architecture_;
  Graph graph_;
  Value items_ = graph_.Input("items", DType::kInt64, {kUnknown});
  Value context_ = graph_.Input("context", DType::kFloat32, {kUnknown, kUnknown});
  Value targets_ = graph_.Input("targets", DType::kInt64, {kUnknown});
  Value candidates_ = graph_.Input("candidates", DType::kInt64, {kUnknown});
  Value seed_ = graph_.Input("seed", DType::kInt64, {});
  Value loss_;
  std::vector<Gradient> gradients_;
};

}  // namespace walnut::models::sequence
