#include "serve/measure/traffic.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace walnut::serve {

Traffic Traffic::Since(const Traffic& earlier) const {
  Traffic difference = {.errors = errors - earlier.errors};
  std::ranges::transform(within, earlier.within, difference.within.begin(), std::minus());
  return difference;
}

double Traffic::Quantile(double share) const {
  if (requests() <= 0) return std::numeric_limits<double>::quiet_NaN();
  const double rank = share * requests();
  const size_t bucket =
      std::ranges::partition_point(within, [&](int64_t count) { return count < rank; }) - within.begin();
  if (bucket >= kDurationBounds.size()) return kDurationBounds.back();
  const double low = bucket == 0 ? 0 : kDurationBounds[bucket - 1];
  const int64_t below = bucket == 0 ? 0 : within[bucket - 1];
  return std::lerp(low, kDurationBounds[bucket], (rank - below) / (within[bucket] - below));
}

}  // namespace walnut::serve
