// The backward pass: more nodes in the same graph, added by each operator's gradient rule.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "walnut/graph.h"

namespace walnut {

namespace graph {
class BackwardPass;
}  // namespace graph

struct Gradient {
  Value source;  // What it is the gradient for.

  // Without `rows`, the gradient itself, in the source's shape. With them it is row-sparse, as that of an embedding
  // is: row i of `values` belongs to row rows[i] of the source, and the other rows are zero. They are int64 [n], and
  // strictly ascending.
  Value values;
  std::optional<Value> rows;

  // In the source's shape, whichever form it has.
  Value Dense() const;
};

// The gradients of the sum of the elements of `loss`, one for each source. All must be float32 or float64. A source
// that the loss does not depend on gets zeros. Throws Unimplemented, and adds nothing to the graph, if an operator
// between a source and the loss has no gradient.
std::vector<Gradient> Gradients(Value loss, const std::vector<Value>& sources);

// What an operator's gradient rule is given: one node of the forward pass, and the gradients of its outputs. `index`
// picks from a list input. An input for which the rule accumulates nothing is taken not to affect the outputs.
class GradientBuilder : public OpContext {
 public:
  GradientBuilder(graph::BackwardPass& pass, const graph::NodeData& node);

  Graph& graph() const;
  Attrs attrs() const;  // All of the node's, to hand on to its gradient operator.

  Value Input(std::string_view name, int64_t index = 0) const;
  Value Output(std::string_view name) const;

  // The inputs that the node was given, to hand on to its gradient operator.
  std::vector<Argument<Value>> Inputs() const;

  // Dense, and zeros for an output that the loss does not depend on. Its LoD is unspecified.
  Value OutputGradient(std::string_view name);

  // Whether the input is given and leads to a source.
  bool Wants(std::string_view input, int64_t index = 0) const;

  // Add to the input's gradient, if it is wanted. `rows` are int64 [n], in any order, and may repeat.
  void Accumulate(std::string_view input, Value gradient, int64_t index = 0);
  void AccumulateRows(std::string_view input, Value rows, Value values);

 private:
  graph::BackwardPass* pass_;
  const graph::NodeData* node_;
};

}  // namespace walnut
