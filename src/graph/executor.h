#pragma once

#include <map>
#include <memory>
#include <vector>

#include "graph/buffer_pool.h"
#include "walnut/graph.h"

namespace walnut::graph {

class Plan;

// Runs one graph. A graph only grows, so what is planned for a set of fetches and targets stays right.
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
