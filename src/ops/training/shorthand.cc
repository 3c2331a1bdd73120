#include "core/hash.h"
#include "graph/graph_data.h"
#include "walnut/training.h"

namespace walnut {
namespace {

Value Binary(std::string_view type, Value x, Value y) { return x.graph().Apply(type, {{"x", x}, {"y", y}}); }

// A constant scalar that can be combined with `like`.
Value ScalarFor(Value like, double value) {
  return like.graph().Constant(like.dtype() == DType::kFloat64 ? Tensor::Scalar(value)
                                                               : Tensor::Scalar(static_cast<float>(value)));
}

std::vector<Argument<Value>> OptimiserInputs(const Gradient& gradient, Value learning_rate) {
  std::vector<Argument<Value>> inputs = {
      {"variable", gradient.source}, {"gradient", gradient.values}, {"learning_rate", learning_rate}};
  if (gradient.rows) inputs.emplace_back("rows", *gradient.rows);
  return inputs;
}

// Adds an optimiser's node for a table. Each table has its own seed, so that one key starts differently in two tables.
Node TableNode(std::string_view type, const Gradient& gradient, std::vector<Argument<Value>> inputs, Attrs attrs = {}) {
  if (!gradient.rows) throw InvalidArgument("{}: expected the keys of the gradient in its rows", type);
  inputs.insert(inputs.end(),
                {{"table_handle", gradient.source}, {"keys", *gradient.rows}, {"gradient", gradient.values}});
  attrs.emplace("seed", static_cast<int64_t>(Hash(gradient.source.name())));
  return gradient.source.graph().Apply(type, inputs, attrs);
}

Attrs AttrsOf(const AdamOptions& options) {
  return {{"beta1", options.beta1}, {"beta2", options.beta2}, {"epsilon", options.epsilon}};
}

Value StepsOf(Value source) { return source.graph().Variable(source.name() + "/steps", Tensor::Scalar<int64_t>(0)); }

Node TableAdamNode(const Gradient& gradient, Value learning_rate, const AdamOptions& options) {
  const Value table = gradient.source;
  const auto [key_dtype, length] = *graph::TrainableTable(table);
  const Value moments = EmbeddingTable(table.graph(), table.name() + "/moments", key_dtype, 2 * length);
  return TableNode("TableAdam", gradient,
                   {{"learning_rate", learning_rate}, {"moments", moments}, {"steps", StepsOf(table)}},
                   AttrsOf(options));
}

Node SgdNode(const Gradient& gradient, Value learning_rate) {
  if (graph::TrainableTable(gradient.source))
    return TableNode("TableSgd", gradient, {{"learning_rate", learning_rate}});
  return gradient.source.graph().Apply("Sgd", OptimiserInputs(gradient, learning_rate));
}

Node AdamNode(const Gradient& gradient, Value learning_rate, const AdamOptions& options) {
  const Value source = gradient.source;
  if (graph::TrainableTable(source)) return TableAdamNode(gradient, learning_rate, options);
  if (graph::NodeOf(source).kind != graph::NodeKind::kVariable) {
    throw InvalidArgument("Adam: expected the gradient of a variable, got that of {}", Quoted(source.name()));
  }
  Graph& graph = source.graph();
  std::vector<Argument<Value>> inputs = OptimiserInputs(gradient, learning_rate);
  for (const char* mean : {"mean", "square_mean"}) {
    inputs.emplace_back(mean, graph.Variable(source.name() + '/' + mean, Tensor(source.dtype(), source.shape())));
  }
  inputs.emplace_back("steps", StepsOf(source));
  return graph.Apply("Adam", inputs, AttrsOf(options));
}

std::vector<Node> NodeForEach(const std::vector<Gradient>& gradients, FunctionRef<Node(const Gradient&)> make_node) {
  std::vector<Node> nodes;
  if (gradients.empty()) return nodes;
  graph::GraphData& graph = *graph::NodeOf(gradients[0].source).graph;
  graph.AllOrNothing([&] {
    for (const Gradient& gradient : gradients) {
      graph.CheckOwns(graph::NodeOf(gradient.source));
      nodes.push_back(make_node(gradient));
    }
  });
  return nodes;
}

}  // namespace

Value operator+(Value x, Value y) { return Binary("Add", x, y); }

Value operator-(Value x, Value y) { return Binary("Subtract", x, y); }

Value operator*(Value x, Value y) { return Binary("Multiply", x, y); }

Value Scale(Value x, Value factor) { return x.graph().Apply("Scale", {{"x", x}, {"factor", factor}}); }

Value operator*(double factor, Value x) { return Scale(x, ScalarFor(x, factor)); }

Value Sum(Value x) { return x.graph().Apply("Sum", {{"x", x}}); }

Value Gather(Value table, Value rows) { return table.graph().Apply("Gather", {{"table", table}, {"rows", rows}}); }

Value EmbeddingTable(Graph& graph, std::string name, DType key_dtype, int64_t length) {
  if (length < 1) throw InvalidArgument("expected the vectors' length to be at least 1, got {}", length);
  return graph.Apply("MutableHashTableOfTensorsV2", {},
                     {{"key_dtype", key_dtype}, {"value_dtype", DType::kFloat32}, {"value_shape", Shape{length}}},
                     std::move(name));
}

Value EmbeddingLookup(Value table, Value keys) {
  return table.graph().Apply("EmbeddingLookup", {{"table_handle", table}, {"keys", keys}});
}

Node Assign(Value variable, Value value) {
  return variable.graph().Apply("Assign", {{"variable", variable}, {"value", value}});
}

std::vector<Gradient> ClipByGlobalNorm(std::vector<Gradient> gradients, double max_norm) {
  if (gradients.empty()) return gradients;
  std::vector<Value> tensors;
  tensors.reserve(gradients.size());
  for (const Gradient& gradient : gradients) tensors.push_back(gradient.values);
  const Value factor =
      tensors[0].graph().Apply("ClipFactor", {{"tensors", tensors}}, {{"max_norm", max_norm}})["factor"];
  for (Gradient& gradient : gradients) gradient.values = Scale(gradient.values, factor);
  return gradients;
}

std::vector<Node> Sgd(const std::vector<Gradient>& gradients, double learning_rate) {
  return NodeForEach(gradients, [&](const Gradient& g) { return SgdNode(g, ScalarFor(g.source, learning_rate)); });
}

std::vector<Node> Sgd(const std::vector<Gradient>& gradients, Value learning_rate) {
  return NodeForEach(gradients, [&](const Gradient& g) { return SgdNode(g, learning_rate); });
}

std::vector<Node> Adam(const std::vector<Gradient>& gradients, double learning_rate, const AdamOptions& options) {
  return NodeForEach(gradients,
                     [&](const Gradient& g) { return AdamNode(g, ScalarFor(g.source, learning_rate), options); });
}

std::vector<Node> Adam(const std::vector<Gradient>& gradients, Value learning_rate, const AdamOptions& options) {
  return NodeForEach(gradients, [&](const Gradient& g) { return AdamNode(g, learning_rate, options); });
}

}  // namespace walnut
