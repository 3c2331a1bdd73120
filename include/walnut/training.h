// Shorthand for the operators that a loss and its optimiser are made of. Each adds nodes to its arguments' graph.
//
//   const Value error = prediction - target;
//   const std::vector<Node> step = Adam(Gradients(Sum(error * error), graph.variables()), 0.01);
//   graph.Run(feeds, {}, step);
#pragma once

#include <vector>

#include "walnut/gradient.h"
#include "walnut/graph.h"

namespace walnut {

// Element by element, on equal shapes.
Value operator+(Value x, Value y);
Value operator-(Value x, Value y);
Value operator*(Value x, Value y);

// Every element times a scalar.
Value Scale(Value x, Value factor);
Value operator*(double factor, Value x);

// The scalar sum of all elements.
Value Sum(Value x);

// Rows of `table`, such as embeddings. The gradient is row-sparse.
Value Gather(Value table, Value rows);

// Copies `value` into `variable`.
Node Assign(Value variable, Value value);

// Scales all the gradients alike, so that their joint Euclidean norm is at most `max_norm`.
std::vector<Gradient> ClipByGlobalNorm(std::vector<Gradient> gradients, double max_norm);

struct AdamOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};

// The nodes of one optimiser step, to be run as targets. Each gradient's source must be a variable. A row-sparse
// gradient touches only its rows. A learning rate that is a Value is a scalar, and may be fed.
std::vector<Node> Sgd(const std::vector<Gradient>& gradients, double learning_rate);
std::vector<Node> Sgd(const std::vector<Gradient>& gradients, Value learning_rate);

// For a variable `w`, adds the variables `w/mean`, `w/square_mean` and `w/steps`, which checkpoints then hold.
std::vector<Node> Adam(const std::vector<Gradient>& gradients, double learning_rate, const AdamOptions& options = {});
std::vector<Node> Adam(const std::vector<Gradient>& gradients, Value learning_rate, const AdamOptions& options = {});

}  // namespace walnut
