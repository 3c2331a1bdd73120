// Brings a network's raw inputs to a common scale. An element's result does not depend on its position in the array.
#pragma once

#include <span>

namespace walnut::kernels {

// Replaces each x by log(x + shift). Requires x + shift to be positive and finite.
void ShiftedLog(float shift, std::span<float> values);

// Sets out[i] to x[i] · scale + offset, clipped to [-limit, limit]. `out` may be exactly the same memory as `x`.
void ScaleAndClip(std::span<const float> x, float scale, float offset, float limit, std::span<float> out);

}  // namespace walnut::kernels
