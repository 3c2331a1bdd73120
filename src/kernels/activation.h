// The RNN's activations. An element's result does not depend on where in the array it stands.
#pragma once

#include <span>

#include "walnut/rnn.h"

namespace walnut::kernels {

// In place. A NaN stays NaN, except under kSignBit.
void Activate(Activation activation, std::span<float> values);

// Multiplies each gradient by the activation's slope where it gave that output. At a kink the slope is zero.
void ApplySlope(Activation activation, std::span<const float> outputs, std::span<float> gradients);

}  // namespace walnut::kernels
