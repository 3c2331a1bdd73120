#pragma once

#include <map>
#include <memory>
#include <vector>

#include "graph/buffer_pool.h"
#include "walnut/graph.h"

namespace walnut::graph {

class Plan;

// Runs one graph, and caches a plan for each set of fetches and targets. A graph only grows, so a plan stays valid.
class Executor {
 public:
  explicit Executor(const GraphData& graph);
  ~Executor();

  std::vector<Tensor> Run(const std::vector<Feed>& feeds, const std::vector<Value>& fetches,
                          const std::vector<Node>& targets);

 private:
  Plan& PlanFor(const std::vector<Value>& fetches, const std::vector<Node>& targets);

  const GraphData& graph_;
  BufferPool pool_;
  std::map<std::vector<int>, std::unique_ptr<Plan>> plans_;
};

}  // namespace walnut::graph
