#pragma once

#include <span>

namespace walnut::kernels {

// Returns whether no value is infinite or NaN. A long array is checked in parallel.
bool AllFinite(std::span<const float> values);

}  // namespace walnut::kernels
