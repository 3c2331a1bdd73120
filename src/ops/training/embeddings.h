// The operators that train the vectors in a table by their raw keys.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "walnut/op_def.h"
#include "walnut/table.h"

namespace walnut::ops {

std::vector<OpDef> EmbeddingOps();
OpDef MergeKeysOp();
std::vector<OpDef> TableUpdateOps();

// Returns the table that the input names, after checking that it maps scalar keys to non-empty vectors of float32.
Table VectorTable(const KernelContext& ctx, std::string_view input = "table_handle");

// Returns the bytes of one of the keys, which borrow from the tensor.
std::string_view BytesOfKey(const Tensor& keys, int64_t index);

}  // namespace walnut::ops
