// The helper operators that a loss, its backward pass and an optimiser need.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "walnut/op_def.h"

namespace walnut::ops {

std::vector<OpDef> BroadcastingOps();
std::vector<OpDef> ArithmeticOps();
std::vector<OpDef> RowOps();
std::vector<OpDef> LayerOps();
OpDef SoftmaxCrossEntropyOp();
std::vector<OpDef> UpdateOps();

inline constexpr DType kFloat = DType::kFloat32;

// The number of elements that justifies a parallel task of its own.
inline constexpr int64_t kElementGrain = int64_t{1} << 15;

// Returns kElementGrain as a number of rows, each of `width` elements.
constexpr int64_t RowGrain(int64_t width) { return kElementGrain / (width + 1) + 1; }

// Returns the shape of the rows that the input `rows`, an int64 vector, selects from the input `table`.
Shape PickedShape(const ShapeContext& ctx, std::string_view table);

// Returns the shape of the sum of sparse gradients. The list `values` has their rows, and the list `input` says to what
// each row belongs.
Shape MergedShape(const ShapeContext& ctx, std::string_view input);

// Returns the elements of the input named `input`, after checking that each is a row index of the input `table`.
std::span<const int64_t> CheckedRows(const KernelContext& ctx, std::string_view table, std::string_view input = "rows");

// Works like CheckedRows, and also checks that the indices are strictly ascending.
std::span<const int64_t> AscendingRows(const KernelContext& ctx, std::string_view table,
                                       std::string_view input = "rows");

}  // namespace walnut::ops
