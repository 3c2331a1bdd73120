#include "graph/schema.h"

#include <algorithm>
#include <array>

namespace walnut {

TypeRule TypeAttr(std::string attr) {
  TypeRule rule;
  rule.attr = std::move(attr);
  return rule;
}

std::string ToString(const AttrValue& value) {
  struct Printer {
    std::string operator()(bool flag) const { return flag ? "true" : "false"; }
    std::string operator()(int64_t number) const { return std::to_string(number); }
    std::string operator()(double number) const { return fmt::format("{}", number); }
    std::string operator()(const std::string& text) const { return Quoted(text); }
    std::string operator()(DType dtype) const { return std::string(Name(dtype)); }
    std::string operator()(const Shape& shape) const { return shape.ToString(); }
  };
  return std::visit(Printer(), value);
}

namespace graph {
namespace {

AttrType TypeOf(const AttrValue& value) { return static_cast<AttrType>(value.index()); }

bool IsBelow(const AttrValue& value, int64_t minimum) {
  if (const auto* number = std::get_if<double>(&value)) return !(*number >= static_cast<double>(minimum));  // Or NaN.
  return std::get<int64_t>(value) < minimum;
}

template <typename Def>
void CheckNames(const std::vector<Def>& defs, std::string_view kind) {
  for (const Def& def : defs) {
    if (def.name.empty() || &defs[IndexOf(defs, def.name, kind)] != &def) {
      throw InvalidArgument("each {} needs a name of its own, got {}", kind, Quoted(def.name));
    }
  }
}

void CheckAttrType(const OpDef& def, std::string_view attr, AttrType type) {
  if (!attr.empty() && def.attrs[AttrIndex(def, attr)].type != type) {
    throw InvalidArgument("the attribute {} must be a {} for the use that is made of it", attr, TypeName(type));
  }
}

// Whether an input that every call has fixes the dtype that `rule` stands for.
bool IsFixedByInput(const OpDef& def, const TypeRule& rule) {
  return std::ranges::any_of(def.inputs, [&](const InputDef& input) {
    return input.arity != Arity::kOptional && input.type.allowed.empty() && input.type.attr == rule.attr;
  });
}

void CheckAttr(const OpDef& def, const AttrDef& attr) {
  if (attr.minimum && attr.type != AttrType::kInt && attr.type != AttrType::kFloat) {
    throw InvalidArgument("the attribute {} has a minimum but is not a number", attr.name);
  }
  if (attr.inferred && !IsFixedByInput(def, TypeAttr(attr.name))) {
    throw InvalidArgument("the attribute {} is inferred, but no required input has it as its TypeAttr", attr.name);
  }
  for (const AttrValue& value : attr.allowed) {
    if (TypeOf(value) == attr.type) continue;
    throw InvalidArgument("the attribute {} allows {}, which is not of type {}", attr.name, ToString(value),
                          TypeName(attr.type));
  }
  if (attr.default_value) CheckedAttr(attr, *attr.default_value);
}

void CheckOutput(const OpDef& def, const OutputDef& output) {
  CheckAttrType(def, output.type.attr, AttrType::kDType);
  if (output.type.allowed.size() > 1 || (output.type.is_kernel_type() && !IsFixedByInput(def, {}))) {
    throw InvalidArgument("nothing decides the dtype of the output {}", output.name);
  }
  for (const std::string* input : {&output.paired_with, &output.shares, &output.lod_from}) {
    if (!input->empty()) InputIndex(def, *input);
  }
}

void CheckKernel(const OpDef& def, const KernelDef& kernel) {
  CheckAttrType(def, kernel.chosen_by, AttrType::kBool);
  if (!kernel.run) throw InvalidArgument("a kernel has no function");
}

}  // namespace

std::string_view TypeName(AttrType type) {
  static constexpr std::array<std::string_view, 6> kNames = {"bool", "int", "float", "string", "dtype", "shape"};
  return kNames.at(static_cast<size_t>(type));
}

AttrValue CheckedAttr(const AttrDef& attr, AttrValue value) {
  if (attr.type == AttrType::kFloat && TypeOf(value) == AttrType::kInt) {
    value = static_cast<double>(std::get<int64_t>(value));
  } else if (attr.type == AttrType::kDType && TypeOf(value) == AttrType::kString) {
    value = ParseDType(std::get<std::string>(value));
  }
  const auto refuse = [&](std::string_view expected) {
    return InvalidArgument("expected the attribute {} to be {}, got {}", attr.name, expected, ToString(value));
  };
  if (TypeOf(value) != attr.type) throw refuse(fmt::format("of type {}", TypeName(attr.type)));
  if (attr.minimum && IsBelow(value, *attr.minimum)) throw refuse(fmt::format("at least {}", *attr.minimum));
  if (!attr.allowed.empty() && std::ranges::count(attr.allowed, value) == 0) {
    throw refuse("one of " + Join(attr.allowed, ToString));
  }
  return value;
}

void CheckDefinition(const OpDef& def) {
  if (def.name.empty()) throw InvalidArgument("an operator needs a name");
  if (def.kernels.empty()) throw InvalidArgument("an operator needs a kernel");
  if (def.resource && def.outputs.empty()) throw InvalidArgument("a resource needs an output for its handle");
  CheckNames(def.inputs, "input");
  CheckNames(def.outputs, "output");
  CheckNames(def.attrs, "attribute");
  for (const InputDef& input : def.inputs) {
    CheckAttrType(def, input.type.attr, AttrType::kDType);
    if (input.updated && !def.stateful) throw InvalidArgument("updating the input {} makes it stateful", input.name);
  }
  for (const OutputDef& output : def.outputs) CheckOutput(def, output);
  for (const AttrDef& attr : def.attrs) CheckAttr(def, attr);
  for (const KernelDef& kernel : def.kernels) CheckKernel(def, kernel);
}

}  // namespace graph
}  // namespace walnut
