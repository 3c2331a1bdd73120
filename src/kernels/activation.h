// Activation functions. An element's result does not depend on its position in the array.
#pragma once

#include <span>

#include "walnut/rnn.h"

namespace walnut::kernels {

// Applies the activation in place. A NaN stays NaN, except under kSignBit.
void Activate(Activation activation, std::span<float> values);
void Activate(Activation activation, std::span<double> values);

// Multiplies each gradient by the activation's derivative, computed from the matching output. At a kink it is zero.
void ApplySlope(Activation activation, std::span<const float> outputs, std::span<float> gradients);
void ApplySlope(Activation activation, std::span<const double> outputs, std::span<double> gradients);

}  // namespace walnut::kernels
