// Runs a single operator directly, without a graph.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "walnut/op_context.h"

namespace walnut {

namespace graph {
class Instance;
}  // namespace graph

// The argument for one of an operator's inputs: {"W", weights}, or for a list, {"X", {first, second}}.
template <typename T>
struct Argument {
  Argument(std::string input, T item) : name(std::move(input)) { items.push_back(std::move(item)); }
  Argument(std::string input, std::vector<T> list) : name(std::move(input)), items(std::move(list)) {}

  std::string name;
  std::vector<T> items;
};

// One instance of an operator, called directly:
//
//   const walnut::Operator fc("fc");
//   const walnut::Tensor y = fc({{"Input", x}, {"W", w}}).at("Out");
//
// Copies refer to the same instance. Its state, such as a private table, is destroyed with the last copy. Calls may run
// concurrently.
class Operator {
 public:
  // `name` is the node name, and defaults to the type. Throws NotFound for an unknown type, and InvalidArgument for an
  // attribute that is unknown, missing or out of range.
  explicit Operator(std::string_view type, const Attrs& attrs = {}, std::string name = {});

  const OpDef& def() const;
  const std::string& name() const;

  // Runs the operator, and returns every output that these inputs allow.
  NamedTensors operator()(const std::vector<Argument<Tensor>>& inputs = {}) const;

  // Runs the operator, and returns only the named outputs. The outputs that are left out must be optional.
  NamedTensors operator()(const std::vector<Argument<Tensor>>& inputs, const std::vector<std::string>& outputs) const;

 private:
  std::shared_ptr<graph::Instance> instance_;
};

}  // namespace walnut
