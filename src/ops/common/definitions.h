// Pieces of definitions, shape rules and kernels that several families of operators share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "walnut/op_def.h"
#include "walnut/rnn.h"

namespace walnut::ops {

// Returns the required attribute `activation`, which takes an Activation's name.
AttrDef ActivationAttr();
Activation ActivationOf(const OpContext& ctx, std::string_view attr = "activation");

// Returns an output in which a loss leaves a gradient, if that is wanted, from the same pass that computes the loss.
OutputDef GradientOutput(std::string name, std::string doc);

// Returns the number of sequences in the last level of the input's LoD, or kUnknown while its tensor is not known.
// Throws if the tensor has no LoD.
int64_t SequenceCount(const ShapeContext& ctx, std::string_view input);

// Gives `to` the LoD of `from`, if `to` has none yet and the two have equally many rows.
void InheritLod(const Tensor& from, Tensor& to);

// Views the tensor as a matrix, with the axes before `axis` as rows and the others as columns. A tensor without
// elements may have more rows than anyone could loop over, so check for that first.
template <typename T>
MatrixView<T> SplitAt(Tensor tensor, int64_t axis) {
  const Shape& shape = tensor.shape();
  return {tensor.Flat<std::remove_const_t<T>>().data(), shape.Slice(0, axis).ElementCount(),
          shape.Slice(axis).ElementCount()};
}

}  // namespace walnut::ops
