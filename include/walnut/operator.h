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

// What is passed for one of an operator's inputs: {"W", weights}, or for a list, {"X", {first, second}}.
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
// Copies are the same instance, whose state, such as a private table, ends with the last of them. Calls may run
// concurrently.
class Operator {
 public:
  // `name` is its node name, by default the type. Throws NotFound for an unknown type, and InvalidArgument for an
  // attribute that is unknown, missing or out of range.
  explicit Operator(std::string_view type, const Attrs& attrs = {}, std::string name = {});

  const OpDef& def() const;
  const std::string& name() const;

  // Every output that the inputs allow.
  NamedTensors operator()(const std::vector<Argument<Tensor>>& inputs = {}) const;

  // Only the named outputs. Those left out must be optional.
  NamedTensors operator()(const std::vector<Argument<Tensor>>& inputs, const std::vector<std::string>& outputs) const;

 private:
  std::shared_ptr<graph::Instance> instance_;
};

}  // namespace walnut
