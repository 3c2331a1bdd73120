#include "kernels/scaling.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "support/every_target.h"

namespace walnut::kernels {
namespace {

using ScalingTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(ScalingTest);

TEST_P(ScalingTest, MatchesFloat64AndWritesNothingPastTheEnd) {
  for (const size_t size : {0, 1, 7, 16, 17, 45}) {
    std::vector<float> values(size + 1);
    for (size_t i = 0; i < size; ++i) values[i] = std::pow(2.3F, static_cast<float>(i) - 20);
    std::vector<float> results = values;
    ShiftedLog(0.001F, {results.data(), size});
    for (size_t i = 0; i < size; ++i) EXPECT_NEAR(results[i], std::log(values[i] + 0.001), 3e-6);

    const std::vector<float> logs = results;
    ScaleAndClip({results.data(), size}, 2, 1, 8, {results.data(), size});
    for (size_t i = 0; i < size; ++i) EXPECT_NEAR(results[i], std::clamp(2.0 * logs[i] + 1, -8.0, 8.0), 1e-6);
    EXPECT_EQ(results.back(), 0);
  }
}

}  // namespace
}  // namespace walnut::kernels
