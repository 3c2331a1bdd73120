// Operator definitions and their registry. Validation, shape inference, gradients and the reference page all come from
// an operator's one definition. examples/custom_operator.cc shows how to write one.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "walnut/op_context.h"

namespace walnut {

class GradientBuilder;

// The dtypes that an input or output may have.
struct TypeRule {
  // The default rule is `T`: all inputs and outputs with this rule share one dtype, which selects the kernel.
  TypeRule() = default;
  // These rules allow one dtype or, for an input, any of several.
  TypeRule(DType dtype) : allowed{dtype} {}  // NOLINT(google-explicit-constructor): keeps definitions short.
  TypeRule(std::initializer_list<DType> dtypes) : allowed(dtypes) {}

  bool is_kernel_type() const { return allowed.empty() && attr.empty(); }

  std::vector<DType> allowed;
  std::string attr;
};

// Returns a rule that requires the dtype held by the named attribute.
TypeRule TypeAttr(std::string attr);

enum class Arity {
  kOne,
  kOptional,
  kList,  // One or more tensors of one dtype.
};

struct InputDef {
  std::string name;
  std::string doc;
  TypeRule type;
  Arity arity = Arity::kOne;
  bool updated = false;  // The kernel writes to it, so in a graph it must be a variable.
};

struct OutputDef {
  std::string name;
  std::string doc;
  TypeRule type;
  bool optional = false;       // If true, it is computed only when it is wanted.
  std::string paired_with;     // Names an optional input. The output exists exactly when that input is given.
  std::string shares;          // Names the input whose storage the output shares.
  std::string lod_from;        // Names the input whose LoD the output receives.
  bool differentiable = true;  // False for a by-product that the gradient rule does not cover.
};

// The enumerators are in the order of AttrValue's alternatives.
enum class AttrType { kBool, kInt, kFloat, kString, kDType, kShape };

struct AttrDef {
  std::string name;
  std::string doc;
  AttrType type = AttrType::kInt;
  std::optional<AttrValue> default_value;  // Without one the attribute is required, unless it is inferred.
  std::optional<int64_t> minimum;          // The least value of a numeric attribute.
  std::vector<AttrValue> allowed;          // The allowed values. If it is empty, any value is allowed.
  // If true, an omitted value is taken from the dtype of the inputs whose TypeAttr names this attribute.
  bool inferred = false;
};

inline constexpr std::optional<DType> kAnyDType;

struct KernelDef {
  std::optional<DType> dtype;  // The `T` that this kernel handles.
  std::function<void(KernelContext&)> run;
  std::string library;    // Such as "oneDNN". Empty for Walnut's own code.
  std::string chosen_by;  // Names a bool attribute. This kernel is preferred if it is true, and unused if false.
};

// The result of a shape rule: a shape for every output, wanted or not, in the definition's order.
struct OutputShapes {
  OutputShapes() = default;
  OutputShapes(Shape only) { shapes.push_back(std::move(only)); }  // NOLINT(google-explicit-constructor)
  OutputShapes(std::initializer_list<Shape> all) : shapes(all) {}

  std::vector<Shape> shapes;
};

// The interface through which a checkpoint saves and restores the state behind a handle, such as a lookup table.
class Resource {
 public:
  virtual ~Resource() = default;

  // Returns a copy of the whole state. The tensors may have any dtype but kResource, and their names must be UTF-8.
  virtual NamedTensors Save() const = 0;

  // Replaces the whole state with one that Save returned. If `state` does not fit, throws and changes nothing.
  virtual void Restore(const NamedTensors& state) = 0;
};

struct OpDef {
  std::string name;
  std::string doc;  // Markdown. The first sentence is the summary.
  std::vector<InputDef> inputs;
  std::vector<OutputDef> outputs;
  std::vector<AttrDef> attrs;

  // True if the operator reads or changes anything besides its inputs and outputs, so that its order among such
  // operators matters.
  bool stateful = false;

  // The shape rule checks the inputs' shapes and returns the outputs'. It is called as a graph is built, with what is
  // known then, and again before every run of the kernel, which can therefore rely on it. Without a rule, all output
  // shapes are unknown.
  std::function<OutputShapes(const ShapeContext&)> shape;

  std::vector<KernelDef> kernels;

  // The gradient rule adds the nodes that compute the inputs' gradients. See walnut/gradient.h.
  std::function<void(GradientBuilder&)> gradient;

  // An operator that makes a resource sets this to find it from the first output, so that checkpoints include it.
  std::function<std::shared_ptr<Resource>(const Tensor& handle)> resource;
};

// The registry starts with Walnut's own operators and only grows, so references into it stay valid. Any thread may use
// it.

// Adds an operator to the registry. Throws InvalidArgument if the name is taken or the definition contradicts itself.
const OpDef& RegisterOp(OpDef def);

// Returns the operator with this name, or throws NotFound.
const OpDef& FindOp(std::string_view name);

// Returns all operators, in order of registration.
std::vector<const OpDef*> AllOps();

}  // namespace walnut
