#pragma once

#include <span>

namespace walnut::kernels {

// Applies a Givens rotation to two vectors of equal length: (a, b) becomes (c a + s b, c b − s a).
void RotatePair(float c, float s, std::span<float> a, std::span<float> b);

}  // namespace walnut::kernels
