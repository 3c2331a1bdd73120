// What an operator's shape rule and kernel are given. Inputs, outputs and attributes go by the names in its OpDef.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "walnut/error.h"
#include "walnut/tensor.h"

namespace walnut {

struct OpDef;

namespace graph {
struct Binding;
struct Call;
struct NodeData;
}  // namespace graph

// Where an attribute is a dtype, its name will do; where it is a float, so will an integer.
using AttrValue = std::variant<bool, int64_t, double, std::string, DType, Shape>;
using Attrs = std::map<std::string, AttrValue, std::less<>>;
using NamedTensors = std::map<std::string, Tensor, std::less<>>;

// Such as `true`, `0.5`, `"text"`, `int64` or `[2,?]`.
std::string ToString(const AttrValue& value);

// One use of an operator. The dtypes of its inputs, their presence and its attributes have passed the definition.
class OpContext {
 public:
  const OpDef& def() const;
  const std::string& node_name() const;

  bool Has(std::string_view input) const { return Count(input) > 0; }
  int64_t Count(std::string_view input) const;  // The length of a list.
  DType InputType(std::string_view input) const;

  // T is one of AttrValue's alternatives.
  template <typename T>
  const T& Attr(std::string_view name) const {
    const AttrValue& value = FindAttr(name);
    if (!std::holds_alternative<T>(value)) throw Error("the attribute ", name, " is not of the type asked for");
    return std::get<T>(value);
  }

  // An InvalidArgument whose message joins the parts: text, numbers, dtypes and shapes. Any walnut::Error that leaves a
  // shape rule, kernel or gradient gets the operator's and the node's name in front.
  template <typename... Parts>
  [[nodiscard]] walnut::Error Error(const Parts&... parts) const {
    std::string message;
    (Append(message, parts), ...);
    return {ErrorCode::kInvalidArgument, message};
  }

 protected:
  explicit OpContext(const graph::Binding& binding) : binding_(&binding) {}

  const graph::Binding& binding() const { return *binding_; }

 private:
  const AttrValue& FindAttr(std::string_view name) const;

  template <typename Part>
  static void Append(std::string& message, const Part& part) {
    if constexpr (std::convertible_to<Part, std::string_view>) {
      message += part;
    } else if constexpr (std::integral<Part> && !std::same_as<Part, bool>) {
      message += std::to_string(part);
    } else {
      message += ToString(part);
    }
  }

  const graph::Binding* binding_;
};

// `index` picks from a list input.
class ShapeContext : public OpContext {
 public:
  explicit ShapeContext(const graph::NodeData& node);
  explicit ShapeContext(const graph::Call& call);

  const Shape& Input(std::string_view name, int64_t index = 0) const;

  // Throws unless the input may have the shape `pattern`, and returns all that the two say between them.
  Shape Expect(std::string_view name, const Shape& pattern) const;

  // The input itself if it is known already, as it always is before a kernel runs, and otherwise null.
  const Tensor* Known(std::string_view name, int64_t index = 0) const;

  // The node that makes the input, while a graph is being built.
  std::optional<ShapeContext> Producer(std::string_view name) const;

 private:
  const graph::NodeData* node_ = nullptr;
  const graph::Call* call_ = nullptr;
};

// A kernel checks what depends on its inputs' elements before it changes any state, and sets every wanted output.
class KernelContext : public OpContext {
 public:
  explicit KernelContext(graph::Call& call);

  const Tensor& Input(std::string_view name, int64_t index = 0) const;

  // A view of an input that the definition marks as `updated`.
  Tensor UpdatedInput(std::string_view name) const;

  bool Wants(std::string_view output) const;

  // The first call allocates the output, uninitialised, in the shape that the rule gave, or else in `shape`.
  Tensor& Output(std::string_view name);
  Tensor& Output(std::string_view name, Shape shape);

  // Makes an existing tensor the output, without a copy.
  void SetOutput(std::string_view name, Tensor tensor);

  // Uninitialised working memory, which a graph keeps for its next run.
  Tensor Scratch(DType dtype, Shape shape);

  // What this node or Operator keeps between runs, and destroys with itself. The first call to succeed makes it, as
  // `T(make())`. An Operator may be called from several threads, so T guards its own later changes.
  template <typename T, typename Make>
  T& State(const Make& make) {
    return *static_cast<T*>(ErasedState([&] { return std::shared_ptr<void>(new T(make())); }));
  }

  template <typename T>
  const T& InputScalar(std::string_view name) const {
    return Input(name).Item<T>();
  }
  template <typename T>
  std::span<const T> InputFlat(std::string_view name) const {
    return Input(name).Flat<T>();
  }
  template <typename T>
  MatrixView<const T> InputMatrix(std::string_view name) const {
    return Input(name).Matrix<T>();
  }
  template <typename T>
  std::span<T> OutputFlat(std::string_view name) {
    return Output(name).Flat<T>();
  }
  template <typename T>
  MatrixView<T> OutputMatrix(std::string_view name) {
    return Output(name).Matrix<T>();
  }

 private:
  void* ErasedState(const std::function<std::shared_ptr<void>()>& make);

  graph::Call* call_;
};

}  // namespace walnut
