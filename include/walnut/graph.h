// Graphs of operators, which are built once and run many times.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "walnut/operator.h"

namespace walnut {

class Graph;

namespace graph {
class GraphAccess;
struct GraphData;
}  // namespace graph

// A tensor that a run of a graph will compute. Like Node, it is a cheap handle that is valid while its graph lives.
class Value {
 public:
  Graph& graph() const;
  DType dtype() const;
  const Shape& shape() const;  // The shape, as far as it is known before a run.
  std::string name() const;    // The node's name, plus ":" and the output's if the node has several.

  bool operator==(const Value&) const = default;

 private:
  friend class graph::GraphAccess;

  Value(const graph::NodeData& node, int output) : node_(&node), output_(output) {}

  const graph::NodeData* node_;
  int output_;
};

// One use of an operator in a graph.
class Node {
 public:
  const OpDef& def() const;
  const std::string& name() const;

  // These return what the node was given, and all its attributes, in the form that Graph::Apply takes.
  std::vector<Argument<Value>> inputs() const;
  Attrs attrs() const;

  // Returns the outputs that the node has, in the definition's order.
  std::vector<Value> outputs() const;

  // Returns the named output. Throws InvalidArgument if there is no such output.
  Value operator[](std::string_view output) const;

  // Returns the node's only output. Throws InvalidArgument if it has none or several.
  operator Value() const;  // NOLINT(google-explicit-constructor): lets calls to Apply nest.

 private:
  friend class graph::GraphAccess;

  explicit Node(const graph::NodeData& data) : data_(&data) {}

  const graph::NodeData* data_;
};

struct Feed {
  Value input;
  Tensor tensor;
};

// A program of operators, whose dtypes and shapes are checked as it is built:
//
//   walnut::Graph graph;
//   const walnut::Value x = graph.Input("x", walnut::DType::kFloat32, {walnut::kUnknown, 4});
//   const walnut::Value y = graph.Apply("fc", {{"Input", x}, {"W", graph.Variable("w", weights)}});
//   const walnut::Tensor result = graph.Run({{x, batch}}, {y})[0];
//
// Nodes run in the order in which they were added. Their names must be unique, and a node without one is named after
// its operator. Only one thread at a time may use a graph.
class Graph {
 public:
  Graph();
  ~Graph();
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;

  // Adds an input, for which a run is fed a tensor.
  Value Input(std::string name, DType dtype, Shape shape = Shape::Unknown());

  // Constant and Variable copy the tensor. A variable's dtype and shape never change. Its elements persist from run to
  // run, operators such as Assign update them, and a node sees them as they are when that node runs.
  Value Constant(const Tensor& tensor, std::string name = {});
  Value Variable(std::string name, const Tensor& initial);

  // Adds a use of the operator `type`. Throws the errors that Operator would, as far as dtypes and shapes reveal them.
  Node Apply(std::string_view type, const std::vector<Argument<Value>>& inputs = {}, const Attrs& attrs = {},
             std::string name = {});

  // These list the parts of the graph in the order in which they were added. `nodes` lists the uses of operators.
  std::vector<Value> inputs() const;
  std::vector<Value> constants() const;
  std::vector<Value> variables() const;
  std::vector<Node> nodes() const;

  // Returns the usual sources for Gradients: the float variables, and the tables that an EmbeddingLookup reads.
  std::vector<Value> trainable() const;

  // These find a part by what its name() returns, as a loaded graph requires. They throw NotFound.
  Value FindValue(std::string_view name) const;
  Node FindNode(std::string_view name) const;

  // Runs just the nodes that the fetches and targets need, and returns a tensor for each fetch. Targets are run for
  // their effect. No later run changes a fetched tensor, unless it shares the storage of one that the caller feeds.
  //
  // Feeds are checked before anything runs. A node that fails changes nothing and ends the run, but those that ran
  // before it are not undone.
  std::vector<Tensor> Run(const std::vector<Feed>& feeds, const std::vector<Value>& fetches,
                          const std::vector<Node>& targets = {});

  // A checkpoint holds the variables and tables, by node name. Save replaces the file atomically. Restore needs a
  // matching entry for each variable and table, ignores other entries unless it would take none, and changes nothing
  // if it fails. It also reads what SaveWhole wrote.
  void Save(const std::filesystem::path& file);
  void Restore(const std::filesystem::path& file);

  // A graph's file holds its nodes and constants as well, so Load needs none of the code that built it, apart from any
  // operators of your own. Load checks every byte, and runs only the nodes that make tables.
  void SaveWhole(const std::filesystem::path& file);
  static Graph Load(const std::filesystem::path& file);
  std::string ToBytes();
  static Graph FromBytes(std::string_view bytes);

  // Returns the graph in Graphviz's DOT language.
  std::string ToDot() const;

 private:
  friend class graph::GraphAccess;

  std::unique_ptr<graph::GraphData> data_;
};

}  // namespace walnut
