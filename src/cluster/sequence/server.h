// A parameter server for delay-compensated asynchronous SGD (Zheng et al., arXiv:1609.08326). It sends no messages
// itself; Exchange does that.
#pragma once

#include <cstdint>
#include <vector>

#include "walnut/graph.h"

namespace walnut::cluster {

// A batch's gradient is a mean, so its square is only about 1 / batch_size of the curvature that it approximates. A
// compensation of one to four times the batch size does best on held-out events, and sixteen times does harm.
inline double DefaultCompensation(int batch_size) { return 2.0 * batch_size; }

// Holds a matrix of weights w. A trainer pulls some rows, and later pushes their gradient g. By then other trainers
// have changed those rows, so Adam is given an estimate of the gradient at their current values:
//
//   g + compensation * g * g * (w - snapshot)
//
// A trainer's snapshot holds just the rows that it last pulled. One thread at a time may use a server.
class ParameterServer {
 public:
  ParameterServer(const Tensor& weights, int trainers, double compensation);

  // `rows` are int64 [n], and strictly ascending. The result is the trainer's snapshot, so do not write to it.
  Tensor Pull(int trainer, const Tensor& rows);

  // `gradient` has one row for each row that this trainer last pulled.
  void Push(int trainer, const Tensor& gradient, float learning_rate);

  // Returns the weights themselves, not a copy.
  Tensor weights() const;

  // These are the state to save between rounds: the weights and Adam's two moments, all of one shape, and the number of
  // pushes.
  std::vector<Value> tables() const;
  int64_t steps() const { return steps_.Item<int64_t>(); }
  void set_steps(int64_t steps) { steps_.Flat<int64_t>()[0] = steps; }

 private:
  Graph graph_;
  Value weights_;
  Value trainer_ = graph_.Input("trainer", DType::kInt64, {1});
  Value rows_ = graph_.Input("rows", DType::kInt64, {kUnknown});
  Value gradient_ = graph_.Input("gradient", DType::kFloat32, {kUnknown, kUnknown});
  Value rate_ = graph_.Input("learning_rate", DType::kFloat32, {});
  Value picked_;  // The rows of the weights that `rows_` selects.
  std::vector<Node> update_;
  Tensor steps_;  // Shares the storage of Adam's step counter.

  // These have an element for each trainer. A snapshot is a feed, because a variable cannot change its shape between
  // pulls.
  std::vector<Feed> snapshots_;
  std::vector<Tensor> pulled_rows_;
};

}  // namespace walnut::cluster
