#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "walnut/runtime.h"

namespace walnut::test {

// A fixture whose tests run once on each SIMD target that this CPU has:
//
//   using GramianTest = test::EveryTarget;
//   WALNUT_ON_EVERY_TARGET(GramianTest);
//   TEST_P(GramianTest, IsSymmetric) { ... }
class EveryTarget : public testing::TestWithParam<std::string_view> {
 protected:
  EveryTarget() { SetSimdTarget(GetParam()); }
  ~EveryTarget() override { SetSimdTarget(previous_); }

 private:
  std::string_view previous_ = SimdTarget();
};

}  // namespace walnut::test

#define WALNUT_ON_EVERY_TARGET(Suite)                                             \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(::walnut::SimdTargets()), \
                           [](const auto& target) { return std::string(target.param); })
