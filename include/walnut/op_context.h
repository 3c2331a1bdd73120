// The contexts that an operator's shape rule and kernel receive. They address inputs, outputs and attributes by the
// names in the operator's OpDef.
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
struct Invocation;
struct NodeData;
}  // namespace graph

// A dtype attribute also accepts the dtype's name, and a float attribute also accepts an integer.
using AttrValue = std::variant<bool, int64_t, double, std::string, DType, Shape>;
using Attrs = std::map<std::string, AttrValue, std::less<>>;
using NamedTensors = std::map<std::string, Tensor, std::less<>>;

// Returns the value as text, such as `true`, `0.5`, `"text"`, `int64` or `[2,?]`.
std::string ToString(const AttrValue& value);

// Describes one use of an operator. Its attributes, and the presence and dtypes of its inputs, have already been
// checked against the definition.
class OpContext {
 public:
  const OpDef& def() const;
  const std::string& node_name() const;

  bool Has(std::string_view input) const { return Count(input) > 0; }
  int64_t Count(std::string_view input) const;  // The number of tensors given for the input.
  DType InputType(std::string_view input) const;

  // Returns an attribute's value. T is one of AttrValue's alternatives.
  template <typename T>
  const T& Attr(std::string_view name) const {
    const AttrValue& value = FindAttr(name);
    if (!std::holds_alternative<T>(value)) throw Error("the attribute ", name, " is not of the type asked for");
    return std::get<T>(value);
  }

  // Returns an InvalidArgument error whose message joins the parts: text, numbers, dtypes and shapes. Any walnut::Error
  // that leaves a shape rule, kernel or gradient rule is prefixed with the names of the operator and the node.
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

// The context of a shape rule. In its methods, `index` selects one tensor of a list input.
class ShapeContext : public OpContext {
 public:
  explicit ShapeContext(const graph::NodeData& node);
  explicit ShapeContext(const graph::Invocation& invocation);

  const Shape& Input(std::string_view name, int64_t index = 0) const;

  // Throws unless the input may have the shape `pattern`. Returns a shape with every size that either of them knows.
  Shape Expect(std::string_view name, const Shape& pattern) const;

  // Returns the input's tensor if it is already known, and otherwise null. Just before a kernel runs, it is always
  // known.
  const Tensor* Known(std::string_view name, int64_t index = 0) const;

  // While a graph is being built, returns the context of the operator that produces the input, if there is one.
  std::optional<ShapeContext> Producer(std::string_view name) const;

 private:
  const graph::NodeData* node_ = nullptr;
  const graph::Invocation* invocation_ = nullptr;
};

// The context of a kernel. A kernel must check whatever depends on its inputs' elements before it changes any state,
// and must set every wanted output.
class KernelContext : public OpContext {
 public:
  explicit KernelContext(graph::Invocation& invocation);

  const Tensor& Input(std::string_view name, int64_t index = 0) const;

  // Returns whether the input is a constant of a graph. Its tensor then never changes and outlives the node's State, so
  // a kernel may prepare it once.
  bool IsConstant(std::string_view input) const;

  // Returns a writable view of an input that the definition marks as `updated`.
  Tensor UpdatedInput(std::string_view name) const;

  bool Wants(std::string_view output) const;

  // Returns an output. The first call allocates it, uninitialised, in the shape from the shape rule or in `shape`.
  Tensor& Output(std::string_view name);
  Tensor& Output(std::string_view name, Shape shape);

  // Makes an existing tensor the output, without a copy.
  void SetOutput(std::string_view name, Tensor tensor);

  // Returns uninitialised working memory, which a graph keeps for its next run.
  Tensor Scratch(DType dtype, Shape shape);

  // Returns the state that this node or Operator owns and keeps between runs. The first successful call creates it, as
  // `T(make())`. An Operator may be called from several threads, so T must guard its own later changes.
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

  graph::Invocation* invocation_;
};

}  // namespace walnut
