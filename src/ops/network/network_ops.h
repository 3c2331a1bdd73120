// The operators that stand between a network's layers, and its losses.
#pragma once

#include <span>
#include <vector>

#include "walnut/graph.h"
#include "walnut/rnn.h"

namespace walnut::ops {

std::vector<OpDef> ActivationOps();
std::vector<OpDef> LayoutOps();
OpDef TransposeOp();
OpDef MatMulOp();
std::vector<OpDef> TopKOps();
std::vector<OpDef> SequencePoolOps();
OpDef SigmoidCrossEntropyOp();
OpDef ListSoftmaxCrossEntropyOp();

// Sets `y` to the activation of `x`, which may be exactly the same memory. T is float or double.
template <typename T>
void ActivateInParallel(Activation activation, std::span<const T> x, std::span<T> y);

// Returns the gradient of an activation's input, from its output `y` and that output's gradient `dy`.
Value BeforeActivation(Activation activation, Value y, Value dy);

// Returns the input's shape, after checking that it has a last axis.
Shape WithLastAxis(const ShapeContext& ctx, std::string_view input);

// Returns kernels for numbers of every dtype, for an operator that only moves elements.
std::vector<KernelDef> MovingKernels(void (*run)(KernelContext&));

}  // namespace walnut::ops
