// The definition of an operator, and the registry of them. Validation, shape inference, gradients and the reference
// page all come from the one definition. examples/custom_operator.cc makes one.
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
  // `T`: one dtype for all that have this rule. It picks the kernel.
  TypeRule() = default;
  // This dtype; or, for an input, any of these.
  TypeRule(DType dtype) : allowed{dtype} {}  // NOLINT(google-explicit-constructor): keeps definitions short.
  TypeRule(std::initializer_list<DType> dtypes) : allowed(dtypes) {}

  bool is_kernel_type() const { return allowed.empty() && attr.empty(); }

  std::vector<DType> allowed;
  std::string attr;
};

// The dtype that the named attribute holds.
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
  bool optional = false;       // Computed only if someone wants it.
  std::string paired_with;     // An optional input: the output exists exactly when that is given.
  std::string shares;          // The input whose storage it shares.
  std::string lod_from;        // The input whose LoD it receives.
  bool differentiable = true;  // False for a by-product that the gradient rule does not cover.
};

// In the order of AttrValue's alternatives.
enum class AttrType { kBool, kInt, kFloat, kString, kDType, kShape };

struct AttrDef {
  std::string name;
  std::string doc;
  AttrType type = AttrType::kInt;
  std::optional<AttrValue> default_value;  // Without one the attribute is required, unless it is inferred.
  std::optional<int64_t> minimum;          // For a number.
  std::vector<AttrValue> allowed;          // Empty allows all.
  bool inferred = false;                   // If left out, it is the dtype of the inputs whose TypeAttr names it.
};

inline constexpr std::optional<DType> kAnyDType;

struct KernelDef {
  std::optional<DType> dtype;  // The `T` that it serves.
  std::function<void(KernelContext&)> run;
  std::string library;    // Such as "oneDNN". Empty for Walnut's own code.
  std::string chosen_by;  // A bool attribute. If it is true this kernel is preferred, and if false never used.
};

// What a shape rule returns: a shape for each of the outputs, in their order, be they wanted or not.
struct OutputShapes {
  OutputShapes() = default;
  OutputShapes(Shape only) { shapes.push_back(std::move(only)); }  // NOLINT(google-explicit-constructor)
  OutputShapes(std::initializer_list<Shape> all) : shapes(all) {}

  std::vector<Shape> shapes;
};

// State behind a handle, such as a lookup table, as a checkpoint sees it.
class Resource {
 public:
  virtual ~Resource() = default;

  // A copy of the whole state, in tensors of any dtype but kResource, under names in UTF-8.
  virtual NamedTensors Save() const = 0;

  // Replaces the whole state with one that Save returned. If that does not fit, throws and changes nothing.
  virtual void Restore(const NamedTensors& state) = 0;
};

struct OpDef {
  std::string name;
  std::string doc;  // Markdown. The first sentence is the summary.
  std::vector<InputDef> inputs;
  std::vector<OutputDef> outputs;
  std::vector<AttrDef> attrs;

  // It reads or changes something besides its inputs and outputs, so its place among such operators matters.
  bool stateful = false;

  // Checks the inputs' shapes and gives the outputs'. It is called as a graph is built, with what is known then, and
  // again before every run of the kernel, which can therefore rely on it. Without one, all output shapes are unknown.
  std::function<OutputShapes(const ShapeContext&)> shape;

  std::vector<KernelDef> kernels;

  // Adds the nodes that compute the inputs' gradients. See walnut/gradient.h.
  std::function<void(GradientBuilder&)> gradient;

  // For an operator that makes a resource: finds it from the first output, so that checkpoints include it.
  std::function<std::shared_ptr<Resource>(const Tensor& handle)> resource;
};

// The registry starts with Walnut's own operators and only grows, so references into it stay valid. Any thread may use
// it.

// Throws InvalidArgument if the name is taken or the definition contradicts itself.
const OpDef& RegisterOp(OpDef def);

// Throws NotFound.
const OpDef& FindOp(std::string_view name);

// In order of registration.
std::vector<const OpDef*> AllOps();

}  // namespace walnut
