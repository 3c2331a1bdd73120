#include <algorithm>

#include "core/format.h"
#include "graph/instance.h"

namespace walnut::graph {
namespace {

std::string_view DTypeName(DType dtype) { return Name(dtype); }

void CheckArity(const InputDef& input, const std::vector<DType>& dtypes) {
  if (dtypes.empty() && input.arity != Arity::kOptional) {
    throw InvalidArgument("the input {} is required{}", input.name,
                          input.arity == Arity::kList ? ", as a list of one tensor or more" : "");
  }
  if (dtypes.size() > 1 && input.arity != Arity::kList) {
    throw InvalidArgument("expected one tensor for {}, got a list of {}", input.name, dtypes.size());
  }
  for (const DType dtype : dtypes) {
    if (dtype != dtypes[0]) {
      throw InvalidArgument("expected all of {} to have one dtype, got {} and {}", input.name, dtypes[0], dtype);
    }
  }
}

// Settles `T` and the inferred attributes, one input after another.
class TypeSolver {
 public:
  explicit TypeSolver(const Instance& instance) : def_(instance.def()), attrs_(instance.attrs()) {}

  void Observe(const InputDef& input, DType dtype) {
    const TypeRule& rule = input.type;
    const auto refuse = [&](std::string_view expected) {
      return InvalidArgument("expected {} to be {}, got {}", input.name, expected, dtype);
    };
    if (rule.is_kernel_type()) {
      if (!kernel_type_) first_input_ = input.name;
      if (kernel_type_.value_or(dtype) != dtype) throw refuse(fmt::format("{} like {}", *kernel_type_, first_input_));
      kernel_type_ = dtype;
    } else if (!rule.attr.empty()) {
      const int attr = AttrIndex(def_, rule.attr);
      if (!attrs_[attr]) attrs_[attr] = CheckedAttr(def_.attrs[attr], dtype);
      if (Resolve(rule) != dtype) throw refuse(fmt::format("{}, as {} says", Resolve(rule), rule.attr));
    } else if (std::ranges::count(rule.allowed, dtype) == 0) {
      throw refuse(Join(rule.allowed, DTypeName, " or "));
    }
  }

  // The rest are for when every input has been observed.
  DType Resolve(const TypeRule& rule) const {
    if (rule.is_kernel_type()) return *kernel_type_;
    return rule.attr.empty() ? rule.allowed[0] : std::get<DType>(*attrs_[AttrIndex(def_, rule.attr)]);
  }

  const KernelDef& Kernel() const {
    const KernelDef* plain = nullptr;
    for (const KernelDef& kernel : def_.kernels) {
      if (kernel.dtype && kernel_type_ && kernel.dtype != kernel_type_) continue;
      if (!kernel.chosen_by.empty() && std::get<bool>(*attrs_[AttrIndex(def_, kernel.chosen_by)])) return kernel;
      if (kernel.chosen_by.empty() && plain == nullptr) plain = &kernel;
    }
    if (plain == nullptr) throw NoKernel();
    return *plain;
  }

  std::vector<AttrValue> TakeAttrs() {
    std::vector<AttrValue> attrs;
    attrs.reserve(attrs_.size());
    for (std::optional<AttrValue>& attr : attrs_) attrs.push_back(std::move(*attr));
    return attrs;
  }

 private:
  Error NoKernel() const {
    std::vector<DType> served;
    for (const KernelDef& kernel : def_.kernels) {
      if (kernel.dtype && kernel.chosen_by.empty()) served.push_back(*kernel.dtype);
    }
    if (served.empty() || !kernel_type_) return InvalidArgument("no kernel fits these attributes");
    return InvalidArgument("expected {} to be {}, got {}", first_input_, Join(served, DTypeName, " or "),
                           *kernel_type_);
  }

  const OpDef& def_;
  std::vector<std::optional<AttrValue>> attrs_;
  std::optional<DType> kernel_type_;
  std::string_view first_input_;  // The one that set `kernel_type_`.
};

}  // namespace

Binding::Binding(Instance& bound, const std::vector<std::vector<DType>>& dtypes) : instance(&bound), first_operand{0} {
  TypeSolver solver(bound);
  for (size_t input = 0; input < dtypes.size(); ++input) {
    CheckArity(def().inputs[input], dtypes[input]);
    if (!dtypes[input].empty()) solver.Observe(def().inputs[input], dtypes[input][0]);
    operand_dtypes.insert(operand_dtypes.end(), dtypes[input].begin(), dtypes[input].end());
    first_operand.push_back(static_cast<int>(operand_dtypes.size()));
  }
  for (const OutputDef& output : def().outputs) output_dtypes.push_back(solver.Resolve(output.type));
  kernel = &solver.Kernel();
  attrs = solver.TakeAttrs();
}

int Binding::Operand(std::string_view input, int64_t index) const {
  const int position = InputIndex(def(), input);
  if (Count(position) == 0) throw InvalidArgument("the input {} is needed here, but was not given", input);
  if (index < 0 || index >= Count(position)) {
    throw InvalidArgument("expected an index into {} from 0 to {}, got {}", input, Count(position) - 1, index);
  }
  return first_operand[position] + static_cast<int>(index);
}

bool Binding::HasOutput(int output) const {
  const std::string& input = def().outputs[output].paired_with;
  return input.empty() || Count(InputIndex(def(), input)) > 0;
}

}  // namespace walnut::graph
