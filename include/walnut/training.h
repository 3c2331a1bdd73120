// Shorthand for the operators that make up a loss and its optimiser. Each function adds nodes to its arguments' graph.
//
//   const Value error = prediction - target;
//   const std::vector<Node> step = Adam(Gradients(Sum(error * error), graph.variables()), 0.01);
//   graph.Run(feeds, {}, step);
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "walnut/gradient.h"
#include "walnut/graph.h"

namespace walnut {

// These work element by element, and broadcast as NumPy does.
Value operator+(Value x, Value y);
Value operator-(Value x, Value y);
Value operator*(Value x, Value y);

// These multiply every element by a scalar.
Value Scale(Value x, Value factor);
Value operator*(double factor, Value x);

// Returns the sum of all elements, as a scalar.
Value Sum(Value x);

// Selects rows of `table`, such as embeddings. The gradient is row-sparse.
Value Gather(Value table, Value rows);

// Adds an empty table from keys to float32 vectors of this length, and returns its handle. Like a variable, it can be a
// source of Gradients. An optimiser inserts each new key, so the table grows with the vocabulary.
Value EmbeddingTable(Graph& graph, std::string name, DType key_dtype, int64_t length);

// Returns each key's vector from such a table, and zeros for a key that it lacks.
Value EmbeddingLookup(Value table, Value keys);

// Copies `value` into `variable`.
Node Assign(Value variable, Value value);

// Scales all the gradients by one factor, so that their joint Euclidean norm is at most `max_norm`.
std::vector<Gradient> ClipByGlobalNorm(std::vector<Gradient> gradients, double max_norm);

struct AdamOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};

// Sgd and Adam return the nodes of one optimiser step, to be run as targets. Each gradient's source must be a variable
// or a table. A row-sparse gradient updates only its rows. A learning rate given as a Value must be a scalar, and may
// be fed.
std::vector<Node> Sgd(const std::vector<Gradient>& gradients, double learning_rate);
std::vector<Node> Sgd(const std::vector<Gradient>& gradients, Value learning_rate);

// For a variable `w`, Adam adds the variables `w/mean`, `w/square_mean` and `w/steps`, which checkpoints then hold.
// For a table `t`, it adds the table `t/moments` and the variable `t/steps`.
std::vector<Node> Adam(const std::vector<Gradient>& gradients, double learning_rate, const AdamOptions& options = {});
std::vector<Node> Adam(const std::vector<Gradient>& gradients, Value learning_rate, const AdamOptions& options = {});

}  // namespace walnut
