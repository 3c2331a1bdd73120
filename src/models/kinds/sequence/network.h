// The next-item network as a graph, from a batch to its loss and gradients. It has no optimiser, so that whoever holds
// it decides how the gradients are applied.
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
  Tensor targets;     // int64 [T]: the item that came after each.
  Tensor candidates;  // int64 [K], ascending: those that the targets are told from.
  Tensor seed;        // int64 []: of the dropout.
};

// A variable's own storage, where a run of its graph would fetch a copy.
Tensor ElementsOf(Value variable);

class Network {
 public:
  // `biases` has an element for each item, which training adds to its score and never changes. A starting row depends
  // on the seed and its number alone.
  Network(const Architecture& architecture, std::span<const float> biases, double dropout, uint64_t seed);

  Graph& graph() { return graph_; }
  Value loss() const { return loss_; }

  // First that of the variable "embeddings", which is row-sparse, and then one for each of LayerShapes.
  const std::vector<Gradient>& gradients() const { return gradients_; }

  std::vector<Feed> Feeds(const Batch& batch) const;

  // A copy of the variables as they are now.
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
