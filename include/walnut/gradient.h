// Automatic differentiation. Each operator's gradient rule adds the nodes of the backward pass to the same graph.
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
  Value source;  // The value with respect to which this gradient is taken.

  // Without `rows`, `values` is the whole gradient, in the source's shape. With `rows`, the gradient is row-sparse,
  // like that of an embedding: row i of `values` belongs to row rows[i] of the source, and the other rows are zero.
  // `rows` is int64 [n], and strictly ascending. If the source is a table, `rows` holds distinct keys instead.
  Value values;
  std::optional<Value> rows;

  // Returns the gradient in the source's shape, whether or not it is row-sparse. Throws for a table.
  Value Dense() const;
};

// Returns the gradient of the sum of the elements of `loss` with respect to each source. All must be float32 or
// float64, except that a source may be a table of float32 vectors that the graph makes. A source that the loss does not
// depend on gets zeros. Throws Unimplemented, and adds nothing to the graph, if an operator between a source and the
// loss has no gradient.
std::vector<Gradient> Gradients(Value loss, const std::vector<Value>& sources);

// The context of an operator's gradient rule: one node of the forward pass, and the gradients of its outputs. `index`
// selects one tensor of a list input. If the rule accumulates nothing for an input, that input is assumed not to affect
// the outputs.
class GradientBuilder : public OpContext {
 public:
  GradientBuilder(graph::BackwardPass& pass, const graph::NodeData& node);

  Graph& graph() const;
  Attrs attrs() const;  // All of the node's attributes, to pass on to its gradient operator.

  Value Input(std::string_view name, int64_t index = 0) const;
  Value Output(std::string_view name) const;

  // Returns the inputs that the node was given, to pass on to its gradient operator.
  std::vector<Argument<Value>> Inputs() const;

  // Returns an output's dense gradient, which is zero if the loss does not depend on it. Its LoD is unspecified.
  Value OutputGradient(std::string_view name);

  // Returns whether the input is given and needs a gradient, because it leads to a source.
  bool Wants(std::string_view input, int64_t index = 0) const;

  // These add to the input's gradient, if it is wanted. `rows` is int64 [n], in any order, and may have repeats. For a
  // table, it holds keys.
  void Accumulate(std::string_view input, Value gradient, int64_t index = 0);
  void AccumulateRows(std::string_view input, Value rows, Value values);

 private:
  graph::BackwardPass* pass_;
  const graph::NodeData* node_;
};

}  // namespace walnut
