#include "kernels/finite.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/parallel.h"
#include "kernels/dot.h"

namespace walnut::kernels {

// Zero times a finite number is zero, and times any other NaN. So the dot kernel makes this check at SIMD speed.
bool AllFinite(std::span<const float> values) {
  static constexpr std::array<float, 1024> kZeros = {};
  const auto sum_of_products = [&](int64_t begin, int64_t end) {
    float sum = 0;
    for (int64_t at = begin; at < end; at += std::ssize(kZeros)) {
      const int64_t count = std::min(std::ssize(kZeros), end - at);
      sum += Dot(values.subspan(at, count), std::span(kZeros).first(count));
    }
    return sum;
  };
  return ParallelSum(std::ssize(values), int64_t{1} << 18, sum_of_products) == 0;
}

}  // namespace walnut::kernels
