// The table handle, which is all that tells a V1 lookup operator from its V2 form.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "walnut/op_def.h"
#include "walnut/table.h"

namespace walnut::ops {

enum class HandleVersion {
  kV1,  // A string tensor [2]: the container and the name.
  kV2,  // A resource scalar with the same pair.
};

DType HandleType(HandleVersion version);
Shape HandleShape(HandleVersion version);
const char* HandleDoc(HandleVersion version);
Tensor HandleTensor(HandleVersion version, const ResourceHandle& handle);
std::string VersionedName(HandleVersion version, const std::string& name);

// Throws NotFound.
Table TableOf(const Tensor& handle);
Table InputTable(const KernelContext& ctx);

// Completes an operator that works on a table: gives it its version's name, the handle as its first input, and a check
// of that handle's shape.
OpDef OnTable(HandleVersion version, OpDef def);

// Each of the operators as OnTable completes it, in both versions.
std::vector<OpDef> OnTableInBothVersions(std::initializer_list<OpDef> defs);

// An attribute that holds the dtype of the keys, or of the values.
AttrDef KeyTypeAttr(std::string name, bool inferred);
AttrDef ValueTypeAttr(std::string name, bool inferred);

}  // namespace walnut::ops
