#include "graph/instance.h"

#include <algorithm>
#include <new>
#include <stdexcept>
#include <utility>

#include "core/format.h"

namespace walnut::graph {

Instance::Instance(const OpDef& def, const Attrs& attrs, std::string name)
    : def_(&def), name_(std::move(name)), attrs_(def.attrs.size()) {
  Attributed([&] {
    for (const auto& [attr, value] : attrs) {
      const int index = AttrIndex(def, attr);
      attrs_[index] = CheckedAttr(def.attrs[index], value);
    }
    for (size_t index = 0; index < attrs_.size(); ++index) {
      const AttrDef& attr = def.attrs[index];
      if (attrs_[index] || attr.inferred) continue;
      if (!attr.default_value) throw InvalidArgument("the attribute {} is required", attr.name);
      attrs_[index] = CheckedAttr(attr, *attr.default_value);
    }
  });
}

void* Instance::State(const std::function<std::shared_ptr<void>()>& make) {
  const std::scoped_lock lock(state_mutex_);
  if (!state_) state_ = make();
  return state_.get();
}

BufferPool Instance::ExchangePool(BufferPool pool) {
  const std::scoped_lock lock(state_mutex_);
  return std::exchange(pool_, std::move(pool));
}

void Instance::Attributed(FunctionRef<void()> step) const {
  const auto place = [&] { return name_ == def_->name ? name_ : fmt::format("{} {}", def_->name, Quoted(name_)); };
  try {
    step();
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", place(), error.what()));
  } catch (const std::bad_alloc&) {
    throw ResourceExhausted("{}: out of memory", place());
  } catch (const std::length_error&) {
    throw ResourceExhausted("{}: out of memory", place());
  }
}

std::vector<Shape> InferShapes(const ShapeContext& context) {
  const OpDef& def = context.def();
  std::vector<Shape> shapes = def.shape ? def.shape(context).shapes : std::vector(def.outputs.size(), Shape::Unknown());
  if (shapes.size() != def.outputs.size()) {
    throw InvalidArgument("the shape rule gave {} shapes for {} outputs", shapes.size(), def.outputs.size());
  }
  return shapes;
}

void Invocation::Run() {
  const OpDef& def = binding->def();
  shapes = InferShapes(ShapeContext(*this));
  outputs.resize(def.outputs.size());
  KernelContext context(*this);
  binding->kernel->run(context);

  for (size_t index = 0; index < outputs.size(); ++index) {
    if (!wanted[index]) continue;
    const OutputDef& output = def.outputs[index];
    if (!outputs[index]) throw InvalidArgument("the kernel did not set the output {}", output.name);
    Tensor& tensor = *outputs[index];
    if (tensor.dtype() != binding->output_dtypes[index] || !MayEqual(tensor.shape(), shapes[index])) {
      throw InvalidArgument("expected the kernel to make {} as {} {}, got {} {}", output.name,
                            binding->output_dtypes[index], shapes[index], tensor.dtype(), tensor.shape());
    }
    // Only an output that is declared to may alias an input, or a later update of a variable would change it.
    const auto is_aliased = [&](const Tensor* operand) { return tensor.SharesStorageWith(*operand); };
    if (output.shares.empty() && std::ranges::any_of(operands, is_aliased)) tensor = tensor.Clone();
    if (!output.lod_from.empty() && context.Has(output.lod_from)) tensor.set_lod(context.Input(output.lod_from).lod());
  }
}

}  // namespace walnut::graph
