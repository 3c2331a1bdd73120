// Pieces of definitions, shape rules and kernels that several families of operators share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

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

// Calls `use` with what `prepare` returns, such as packed weights. If that is made of constants alone, it is prepared
// in the first run and kept as the node's state.
template <typename Prepare, typename Use>
void WithPrepared(KernelContext& ctx, bool is_constant, const Prepare& prepare, const Use& use) {
  is_constant ? use(ctx.State<decltype(prepare())>(prepare)) : use(prepare());
}

// Views the tensor as a matrix, with the axes before `axis` as rows and the others as columns. A tensor without
// elements may have more rows than anyone could loop over, so check for that first.
template <typename T>
MatrixView<T> SplitAt(auto&& tensor, int64_t axis) {
  using Element = std::remove_const_t<T>;
  if (axis == 1) return tensor.template Matrix<Element>();
  const Shape& shape = tensor.shape();
  return {tensor.template Flat<Element>().data(), shape.Slice(0, axis).ElementCount(),
          shape.Slice(axis).ElementCount()};
}

}  // namespace walnut::ops
