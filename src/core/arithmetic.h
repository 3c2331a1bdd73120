// Integer division and rounding, upwards.
#pragma once

#include <cstdint>

namespace walnut {

// CeilDiv and RoundUp require value >= 0 and step > 0.
constexpr int64_t CeilDiv(int64_t value, int64_t step) { return (value + step - 1) / step; }
constexpr int64_t RoundUp(int64_t value, int64_t step) { return CeilDiv(value, step) * step; }

}  // namespace walnut
