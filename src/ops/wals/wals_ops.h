// The two WALS operators, and the index checks that they share.
#pragma once

#include <cstdint>
#include <string_view>

#include "walnut/op_def.h"

namespace walnut::ops {

OpDef PartialLhsAndRhsOp();
OpDef MaskedMatmulOp();
OpDef MaskedMatmulGradOp();

constexpr bool IsIndex(int64_t index, int64_t count) { return 0 <= index && index < count; }

// Returns the error to throw when row `e` of the input `indices`, [nnz, 2], lies outside a matrix of shape `bounds`.
inline Error StrayPair(const KernelContext& ctx, std::string_view indices, int64_t e, const Shape& bounds) {
  const MatrixView pairs = ctx.InputMatrix<int64_t>(indices);
  return ctx.Error("expected ", indices, "[", e, "] to lie within ", bounds, ", got (", pairs(e, 0), ", ", pairs(e, 1),
                   ")");
}

}  // namespace walnut::ops
