#pragma once

#include <bit>
#include <cstdint>

#include "core/hash.h"

namespace walnut {

// A SplitMix64 generator. The standard library's distributions differ between implementations, and its engines are slow
// to seed. This one is cheap enough for every row to have its own, so that no result depends on order or threads.
class Random {
 public:
  explicit Random(uint64_t seed, uint64_t stream = 0) : state_(Mix(seed + kStep) ^ Mix(stream)) {}

  uint64_t Next() { return Mix(state_ += kStep); }

  // Returns a uniform number in [0, 1).
  double Uniform() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

  // Returns a uniform integer in [0, bound).
  int64_t Below(int64_t bound) { return static_cast<int64_t>((static_cast<__uint128_t>(Next()) * bound) >> 64); }

  // Returns an approximately standard normal number, several times faster than an exact draw. It is the sum of 32 coin
  // flips and one uniform number, centred and scaled.
  float Normal() {
    const uint64_t bits = Next();
    const float smoothing = static_cast<float>(bits >> 40) * 0x1p-24F;
    constexpr float kInverseDeviation = 0.35172623F;  // 1 / sqrt(32 / 4 + 1 / 12)
    return (static_cast<float>(std::popcount(static_cast<uint32_t>(bits))) + smoothing - 16.5F) * kInverseDeviation;
  }

 private:
  static constexpr uint64_t kStep = 0x9E3779B97F4A7C15;

  uint64_t state_;
};

}  // namespace walnut
