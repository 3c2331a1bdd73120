// The activations and the int8 kernels, against plain code.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/arithmetic.h"
#include "core/random.h"
#include "kernels/activation.h"
#include "kernels/int8.h"
#include "support/every_target.h"

namespace walnut::kernels {
namespace {

using RnnKernels = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(RnnKernels);

struct Curve {
  Activation activation;
  double (*plain)(double);
};

const std::array<Curve, 7> kCurves = {{
    {Activation::kNone, [](double z) { return z; }},
    {Activation::kRelu, [](double z) { return std::max(z, 0.0); }},
    {Activation::kReluN1To1, [](double z) { return std::clamp(z, -1.0, 1.0); }},
    {Activation::kRelu6, [](double z) { return std::clamp(z, 0.0, 6.0); }},
    {Activation::kTanh, [](double z) { return std::tanh(z); }},
    {Activation::kSignBit, [](double z) { return std::signbit(z) ? 1.0 : 0.0; }},
    {Activation::kSigmoid, [](double z) { return 1 / (1 + std::exp(-z)); }},
}};

TEST_P(RnnKernels, ActivationsAreRightToAFewBitsEverywhere) {
  std::vector<float> points = {0.0f, -0.0f, INFINITY, -INFINITY, NAN, 3e38f, -3e38f};
  for (int step = -350; step < 30; ++step) {
    for (const float sign : {1.0f, -1.0f}) points.push_back(sign * std::pow(1.21f, static_cast<float>(step)));
  }
  for (const auto& [activation, plain] : kCurves) {
    std::vector<float> got = points;
    Activate(activation, got);
    for (size_t i = 0; i < points.size(); ++i) {
      const double want = plain(points[i]);
      const bool is_same = got[i] == want || (std::isnan(got[i]) && std::isnan(want));
      ASSERT_TRUE(is_same || std::abs(got[i] - want) <= 6e-7 * std::abs(want) + 1e-37)
          << "activation " << static_cast<int>(activation) << " of " << points[i] << " is " << got[i];
    }
  }
}

TEST_P(RnnKernels, TanhIsRightOnAFineGridAndNeverPassesOne) {
  std::vector<float> points(5000);
  for (size_t i = 0; i < points.size(); ++i) points[i] = static_cast<float>(i) / 500;
  std::vector<float> got = points;
  Activate(Activation::kTanh, got);
  for (size_t i = 0; i < points.size(); ++i) {
    const double want = std::tanh(static_cast<double>(points[i]));
    ASSERT_TRUE(got[i] <= 1 && std::abs(got[i] - want) <= 4e-7 * want) << points[i] << " gives " << got[i];
  }
  EXPECT_EQ(got.back(), 1);
}

TEST_P(RnnKernels, SlopesMatchDifferences) {
  std::vector<float> points(45);
  for (size_t i = 0; i < points.size(); ++i) points[i] = -7.1f + 0.33f * static_cast<float>(i);
  for (const auto& [activation, plain] : kCurves) {
    std::vector<float> outputs = points;
    Activate(activation, outputs);
    std::vector<float> gradients(points.size(), 2);
    ApplySlope(activation, outputs, gradients);
    for (size_t i = 0; i < points.size(); ++i) {
      ASSERT_NEAR(gradients[i], (plain(points[i] + 1e-5) - plain(points[i] - 1e-5)) / 1e-5, 1e-5) << points[i];
    }
  }
}

// The row's values, followed by two columns of padding, and its scale.
std::pair<std::vector<int>, float> QuantizeOne(const std::vector<float>& row) {
  std::vector<int8_t> values(row.size() + 2, 99);
  float scale = -1;
  Quantize({row.data(), 1, std::ssize(row)}, {{values.data(), 1, std::ssize(values)}, {&scale, 1}});
  return {{values.begin(), values.end()}, scale};
}

TEST_P(RnnKernels, HalvesRoundAwayFromZeroAndNothingElseDoes) {
  const auto [values, scale] = QuantizeOne({127, 0.5, -0.5, 2.5, -2.5, 126.5, 0.49999997f, -0.49999997f, 1.4999999f});
  EXPECT_EQ(values, (std::vector{127, 1, -1, 3, -3, 127, 0, 0, 1, 0, 0}));
  EXPECT_EQ(scale, 1);
}

TEST_P(RnnKernels, QuantisingMultipliesByTheQuotient) {
  int64_t division_differs = 0;
  for (const float range : {0.3f, 1.7f, 3e-30f, 7e30f}) {
    std::vector<float> row = {-range};
    for (int step = 0; step < 126; ++step) row.push_back((static_cast<float>(step) + 0.5f) * range / 127);
    const auto [values, scale] = QuantizeOne(row);
    EXPECT_EQ(scale, range / 127);
    for (size_t i = 0; i < row.size(); ++i) {
      ASSERT_EQ(values[i], std::round(row[i] * (127 / range))) << row[i];
      division_differs += values[i] != std::round(row[i] / scale);
    }
  }
  EXPECT_GT(division_differs, 0);
}

TEST_P(RnnKernels, RowsWithoutAUsableRangeBecomeZero) {
  for (const float x : {0.0f, -0.0f, 1e-38f, 1e-45f, NAN, INFINITY}) {
    const auto [values, scale] = QuantizeOne({0, x, 0});
    EXPECT_EQ(values, std::vector(5, 0)) << x;
    EXPECT_TRUE(std::isfinite(x) ? scale == 0 : std::isnan(scale)) << x;
  }
}

// Both layouts must give the bits of the specification's formula. `x` is padded with zeros to whole quads.
void ExpectExactProduct(Matrix<int8_t>& x, const Matrix<int8_t>& weights) {
  const int64_t units = weights.rows();
  const int64_t depth = weights.cols();
  std::vector<float> scales(x.rows());
  for (int64_t i = 0; i < x.rows(); ++i) scales[i] = static_cast<float>((i + 1) % 5) * 0.37f;
  Matrix<float> plain(x.rows(), units + 1, 3);
  Matrix<float> packed = plain;
  const QuantizedWeights quantized = {weights.view(), 0.011f};
  AddInt8Product({x.view().Cols(0, depth), scales}, quantized, plain.view().Cols(0, units));
  AddInt8Product({x.view(), scales}, PackedInt8(quantized), packed.view().Cols(0, units));
  for (int64_t i = 0; i < x.rows(); ++i) {
    for (int64_t unit = 0; unit < units; ++unit) {
      const int8_t *left = x.Row(i).data(), *right = weights.Row(unit).data();
      int64_t sum = 0;
      for (int64_t p = 0; p < depth; ++p) sum += left[p] * right[p];
      const volatile float term = static_cast<float>(sum) * (scales[i] * quantized.scale);  // Never fused.
      if (plain(i, unit) != 3 + term || packed(i, unit) != 3 + term) {
        FAIL() << "at " << i << ", " << unit << " with depth " << depth << ": " << plain(i, unit) << " and "
               << packed(i, unit) << ", want " << 3 + term;
      }
    }
    ASSERT_TRUE(plain(i, units) == 3 && packed(i, units) == 3);
  }
}

TEST_P(RnnKernels, TheInt8ProductIsExactOnAwkwardSizes) {
  Random random(1);
  using Sizes = std::array<int64_t, 3>;
  for (const auto [rows, depth, units] :
       {Sizes{1, 1, 1}, {2, 3, 5}, {3, 64, 64}, {4, 65, 17}, {5, 31, 130}, {7, 130, 63}, {53, 17, 66}, {3, 1061, 37}}) {
    Matrix<int8_t> x(rows, RoundUp(depth, kQuad), 0);
    Matrix<int8_t> weights(units, depth);
    for (int64_t p = 0; p < depth; ++p) {
      for (int64_t i = 0; i < rows; ++i) x(i, p) = static_cast<int8_t>(static_cast<int>(random.Below(255)) - 127);
      for (int64_t unit = 0; unit < units; ++unit) weights(unit, p) = static_cast<int8_t>(random.Below(256));
    }
    ExpectExactProduct(x, weights);
  }
}

TEST_P(RnnKernels, TheInt8ProductIsExactAtItsLimits) {
  Matrix<int8_t> x(2, kMostInt8Columns, 127);
  Matrix<int8_t> weights(2, kMostInt8Columns, 127);
  std::ranges::fill(x.Row(1), -127);
  std::ranges::fill(weights.Row(1), -128);
  ExpectExactProduct(x, weights);
}

}  // namespace
}  // namespace walnut::kernels
