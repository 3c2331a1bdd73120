// Table handles. A V1 lookup operator and its V2 form differ only in the type of their handle.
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

// These return the table that a handle, or the input `table_handle`, names. They throw NotFound if there is none.
Table TableOf(const Tensor& handle);
Table InputTable(const KernelContext& ctx);

// Completes the definition of an operator that works on a table. It adds the version to the name, the handle as the
// first input, and a check of the handle's shape.
OpDef OnTable(HandleVersion version, OpDef def);

// Does the same for an operator that TensorFlow lacks. It takes a V2 handle, and keeps its name.
OpDef OnResource(const OpDef& def);

// Returns the V1 and the V2 form of each operator, as OnTable completes them.
std::vector<OpDef> OnTableInBothVersions(std::initializer_list<OpDef> defs);

// These return an attribute that holds the dtype of a table's keys, or of its values.
AttrDef KeyTypeAttr(std::string name, bool inferred);
AttrDef ValueTypeAttr(std::string name, bool inferred);

}  // namespace walnut::ops
