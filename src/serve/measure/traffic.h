#pragma once

#include <array>
#include <cstdint>

namespace walnut::serve {

// The upper bounds of the buckets in which the server counts its requests by their duration in seconds.
inline constexpr std::array kDurationBounds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                               0.05,   0.1,     0.25,   0.5,   1.0,    2.5,   10.0};

// The requests of all routes together.
struct Traffic {
  // How many requests took no longer than each bound. The last number counts them all.
  std::array<int64_t, kDurationBounds.size() + 1> within = {};
  int64_t errors = 0;  // Those with a status of 500 or more.

  int64_t requests() const { return within.back(); }

  Traffic Since(const Traffic& earlier) const;

  // Interpolates a duration within its bucket, as Prometheus does. It is NaN without requests.
  double Quantile(double share) const;
};

}  // namespace walnut::serve
