#include "ops/lookup/handle.h"

#include <utility>

namespace walnut::ops {

DType HandleType(HandleVersion version) { return version == HandleVersion::kV1 ? DType::kString : DType::kResource; }

Shape HandleShape(HandleVersion version) { return version == HandleVersion::kV1 ? Shape{2} : Shape(); }

const char* HandleDoc(HandleVersion version) {
  return version == HandleVersion::kV1 ? "The table's container and name, [2]." : "The table, [].";
}

Tensor HandleTensor(HandleVersion version, const ResourceHandle& handle) {
  return version == HandleVersion::kV1 ? Tensor::Vector({handle.container, handle.name}) : Tensor::Scalar(handle);
}

std::string VersionedName(HandleVersion version, const std::string& name) {
  return version == HandleVersion::kV1 ? name : name + "V2";
}

Table TableOf(const Tensor& handle) {
  if (handle.dtype() == DType::kString) return FindTable(handle.Flat<std::string>()[1], handle.Flat<std::string>()[0]);
  return FindTable(handle.Item<ResourceHandle>().name, handle.Item<ResourceHandle>().container);
}

Table InputTable(const KernelContext& ctx) { return TableOf(ctx.Input("table_handle")); }

OpDef OnTable(HandleVersion version, OpDef def) {
  def.name = VersionedName(version, def.name);
  def.inputs.insert(def.inputs.begin(), {"table_handle", HandleDoc(version), HandleType(version)});
  def.stateful = true;
  def.shape = [version, rest = std::move(def.shape)](const ShapeContext& ctx) {
    ctx.Expect("table_handle", HandleShape(version));
    return rest ? rest(ctx) : OutputShapes();
  };
  return def;
}

OpDef OnResource(const OpDef& def) {
  OpDef completed = OnTable(HandleVersion::kV2, def);
  completed.name = def.name;
  return completed;
}

std::vector<OpDef> OnTableInBothVersions(std::initializer_list<OpDef> defs) {
  std::vector<OpDef> all;
  for (const OpDef& def : defs) {
    for (const HandleVersion version : {HandleVersion::kV1, HandleVersion::kV2}) all.push_back(OnTable(version, def));
  }
  return all;
}

AttrDef KeyTypeAttr(std::string name, bool inferred) {
  return {.name = std::move(name),
          .doc = "The dtype of the table's keys.",
          .type = AttrType::kDType,
          .allowed = {DType::kInt32, DType::kInt64, DType::kString},
          .inferred = inferred};
}

AttrDef ValueTypeAttr(std::string name, bool inferred) {
  return {.name = std::move(name),
          .doc = "The dtype of the table's values.",
          .type = AttrType::kDType,
          .allowed = {DType::kBool, DType::kInt32, DType::kInt64, DType::kFloat32, DType::kFloat64, DType::kString},
          .inferred = inferred};
}

}  // namespace walnut::ops
