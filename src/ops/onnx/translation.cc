#include "ops/onnx/translation.h"

#include <utility>

#include "ops/lookup/handle.h"

namespace walnut::ops::onnx {

Id Translation::Offsets(const Grouping& grouping) {
  const auto& [origin, poolings] = grouping;
  Id& id = offsets[{origin->position, poolings}];
  if (!id.empty()) return id;
  if (origin->kind == graph::NodeKind::kInput) {
    const std::string suffix = poolings == 0 ? ".offsets" : fmt::format(".offsets.{}", poolings);
    id = onnx.Input(origin->name + suffix, DType::kInt64, {kUnknown});
  } else {
    const Lod& lod = origin->tensor->lod();
    if (poolings >= std::ssize(lod)) throw InvalidArgument("the LoD of {} has too few levels", Quoted(origin->name));
    id = onnx.Ints(lod[lod.size() - 1 - poolings]);
  }
  return id;
}

const Translated& MappingContext::Operand(std::string_view input, int64_t index) const {
  return translation_.values.at(graph::SlotOf(node_.operands[node_.binding->Operand(input, index)]));
}

Id MappingContext::Input(std::string_view input, int64_t index) {
  used_.emplace(input);
  return Operand(input, index).id;
}

Table MappingContext::InputTable() {
  used_.emplace("table_handle");
  const Value handle = node_.OperandsOf("table_handle")[0];
  return TableOf(handle.graph().Run({}, {handle})[0]);
}

Id MappingContext::Offsets(std::string_view input) {
  const std::optional<Grouping>& grouping = Operand(input, 0).grouping;
  if (!grouping) throw InvalidArgument("expected {} to have a LoD, but none reaches it", input);
  return translation_.Offsets(*grouping);
}

// The graph knows no rank after a table's find, while the translation does. So the shape rule is asked again.
Shape MappingContext::OutputShape(std::string_view output) const {
  const Node node = graph::GraphAccess::MakeNode(node_);
  if (node[output].shape().has_rank()) return node[output].shape();
  Graph scratch;
  std::vector<Argument<Value>> inputs = node.inputs();
  for (Argument<Value>& input : inputs) {
    for (Value& value : input.items) {
      const auto known = translation_.values.find(graph::SlotOf(value));
      value =
          scratch.Input("", value.dtype(), known == translation_.values.end() ? value.shape() : known->second.shape);
    }
  }
  return scratch.Apply(node.def().name, inputs, node.attrs())[output].shape();
}

Translated& MappingContext::Set(std::string_view output, Id id) {
  const int index = graph::OutputIndex(node_.def(), output);
  Translated& result = translation_.values[node_.first_slot + index];
  result = {std::move(id), OutputShape(output)};
  const std::string& lod_from = node_.def().outputs[index].lod_from;
  if (!lod_from.empty() && Has(lod_from)) result.grouping = Operand(lod_from, 0).grouping;
  return result;
}

void MappingContext::RequireAllUsed() const {
  const OpDef& def = node_.def();
  for (const InputDef& input : def.inputs) {
    if (Has(input.name) && !used_.contains(input.name)) {
      throw Unimplemented("its input {} has no equivalent in ONNX", input.name);
    }
  }
  for (size_t index = 0; index < def.attrs.size(); ++index) {
    const AttrDef& attr = def.attrs[index];
    if (attr.inferred || used_.contains(attr.name) || attr.default_value == node_.binding->attrs[index]) continue;
    throw Unimplemented("its attribute {} has no equivalent in ONNX", attr.name);
  }
}

}  // namespace walnut::ops::onnx
