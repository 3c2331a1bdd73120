// The parts of a dense layer, which `fc` and the RNN share.
#pragma once

#include <optional>

#include "ops/onnx/translation.h"
#include "walnut/rnn.h"

namespace walnut::ops::onnx {

Id Activate(Builder& onnx, Activation activation, const Id& x, DType dtype = DType::kFloat32);

struct DenseWeights {
  // Returns x · matrix. With a scale, each row of x is first quantised as the int8 kernels do it.
  Id Apply(Builder& onnx, const Id& x) const;

  Id matrix;                // [I, O], in floating point.
  std::optional<Id> scale;  // It is set if the matrix holds the values of int8 weights.
};

// Returns the weights in an input, which are [O, I] if `is_transposed`. int8 weights have a scale in `scale_input`.
DenseWeights WeightsIn(MappingContext& ctx, const std::string& input, const std::string& scale_input,
                       bool is_transposed);

}  // namespace walnut::ops::onnx
