// The helper operators that a loss, its backward pass and an optimiser need.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "walnut/op_def.h"

namespace walnut::ops {

std::vector<OpDef> ArithmeticOps();
std::vector<OpDef> RowOps();
std::vector<OpDef> LayerOps();
OpDef SoftmaxCrossEntropyOp();
std::vector<OpDef> UpdateOps();

// How many elements are worth a task of their own.
inline constexpr int64_t kElementGrain = int64_t{1} << 15;

// The same in rows of `width` elements.
constexpr int64_t RowGrain(int64_t width) { return kElementGrain / (width + 1) + 1; }

// The shape of the rows that the int64 vector `rows` picks from the input `table`.
Shape PickedShape(const ShapeContext& ctx, std::string_view table);

// The elements of the input `input`, having checked that each is a row of the input `table`.
std::span<const int64_t> CheckedRows(const KernelContext& ctx, std::string_view table, std::string_view input = "rows");

// The same for rows that must be strictly ascending.
std::span<const int64_t> AscendingRows(const KernelContext& ctx, std::string_view table,
                                       std::string_view input = "rows");

}  // namespace walnut::ops
