#include "walnut/op_context.h"

#include "graph/buffer_pool.h"
#include "graph/graph_data.h"
#include "graph/instance.h"

namespace walnut {

const OpDef& OpContext::def() const { return binding_->def(); }

const std::string& OpContext::node_name() const { return binding_->instance->name(); }

int64_t OpContext::Count(std::string_view input) const { return binding_->Count(graph::InputIndex(def(), input)); }

DType OpContext::InputType(std::string_view input) const { return binding_->operand_dtypes[binding_->Operand(input)]; }

const AttrValue& OpContext::FindAttr(std::string_view name) const {
  return binding_->attrs[graph::AttrIndex(def(), name)];
}

ShapeContext::ShapeContext(const graph::NodeData& node) : OpContext(*node.binding), node_(&node) {}

ShapeContext::ShapeContext(const graph::Invocation& invocation)
    : OpContext(*invocation.binding), invocation_(&invocation) {}

const Shape& ShapeContext::Input(std::string_view name, int64_t index) const {
  const int operand = binding().Operand(name, index);
  return invocation_ != nullptr ? invocation_->operands[operand]->shape() : node_->operands[operand].shape();
}

Shape ShapeContext::Expect(std::string_view name, const Shape& pattern) const {
  const Shape& shape = Input(name);
  if (!MayEqual(shape, pattern)) throw Error("expected ", name, " to have the shape ", pattern, ", got ", shape);
  return Merge(shape, pattern);
}

const Tensor* ShapeContext::Known(std::string_view name, int64_t index) const {
  const int operand = binding().Operand(name, index);
  if (invocation_ != nullptr) return invocation_->operands[operand];
  const graph::NodeData& producer = graph::NodeOf(node_->operands[operand]);
  return producer.kind == graph::NodeKind::kConstant ? &*producer.tensor : nullptr;
}

std::optional<ShapeContext> ShapeContext::Producer(std::string_view name) const {
  if (node_ == nullptr) return std::nullopt;
  const graph::NodeData& producer = graph::NodeOf(node_->operands[binding().Operand(name)]);
  if (producer.kind != graph::NodeKind::kOperator) return std::nullopt;
  return ShapeContext(producer);
}

KernelContext::KernelContext(graph::Invocation& invocation)
    : OpContext(*invocation.binding), invocation_(&invocation) {}

const Tensor& KernelContext::Input(std::string_view name, int64_t index) const {
  return *invocation_->operands[binding().Operand(name, index)];
}

bool KernelContext::IsConstant(std::string_view input) const {
  const graph::NodeData* node = invocation_->node;
  return node != nullptr && graph::NodeOf(node->operands[binding().Operand(input)]).kind == graph::NodeKind::kConstant;
}

Tensor KernelContext::UpdatedInput(std::string_view name) const {
  if (!def().inputs[graph::InputIndex(def(), name)].updated) throw Error("the input ", name, " is not marked updated");
  return Input(name);
}

bool KernelContext::Wants(std::string_view output) const {
  return invocation_->wanted[graph::OutputIndex(def(), output)];
}

Tensor& KernelContext::Output(std::string_view name) {
  const int index = graph::OutputIndex(def(), name);
  return invocation_->outputs[index] ? *invocation_->outputs[index] : Output(name, invocation_->shapes[index]);
}

Tensor& KernelContext::Output(std::string_view name, Shape shape) {
  const int index = graph::OutputIndex(def(), name);
  std::optional<Tensor>& output = invocation_->outputs[index];
  if (!output) output = Scratch(binding().output_dtypes[index], std::move(shape));
  return *output;
}

void KernelContext::SetOutput(std::string_view name, Tensor tensor) {
  invocation_->outputs[graph::OutputIndex(def(), name)] = std::move(tensor);
}

Tensor KernelContext::Scratch(DType dtype, Shape shape) { return invocation_->pool->Take(dtype, std::move(shape)); }

void* KernelContext::ErasedState(const std::function<std::shared_ptr<void>()>& make) {
  return binding().instance->State(make);
}

}  // namespace walnut
