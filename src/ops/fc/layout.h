// The inputs, attributes and shapes that `fc`, `fc_grad` and `fc_int8` share.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ops/common/definitions.h"
#include "walnut/op_def.h"

namespace walnut::ops {

// Returns Input, W and Bias.
std::vector<InputDef> FcInputs();

AttrDef InNumColDims();
AttrDef ActivationType();

// Returns how many of Input's leading axes count rows, or kUnknown if that depends on a rank that is unknown.
int64_t RowAxes(const OpContext& ctx, const Shape& input);

// Checks the shapes of Input, W and Bias, and returns that of Out.
Shape FcOutShape(const ShapeContext& ctx);

// Views a tensor that has Input's leading axes as a matrix, with those axes as its rows.
template <typename T>
MatrixView<const T> AsFcRows(const KernelContext& ctx, const Tensor& tensor) {
  return SplitAt<const T>(tensor, RowAxes(ctx, ctx.Input("Input").shape()));
}
template <typename T>
MatrixView<T> AsFcRows(const KernelContext& ctx, Tensor& tensor) {
  return SplitAt<T>(tensor, RowAxes(ctx, ctx.Input("Input").shape()));
}

// Returns the bias, which is empty if it is not given.
template <typename T>
std::span<const T> BiasOf(const KernelContext& ctx) {
  return ctx.Has("Bias") ? ctx.InputFlat<T>("Bias") : std::span<const T>();
}

}  // namespace walnut::ops
