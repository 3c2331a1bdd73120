#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "ops/harness/conformance.h"
#include "ops/harness/tensors.h"
#include "support/errors.h"
#include "support/every_target.h"

namespace walnut {
namespace {

using test::Fails;
using test::Identical;
using test::kFloat;
using test::kInvalid;
using test::Near;

using WalsOpsTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(WalsOpsTest);

// The specification's example, but for `changes`.
NamedTensors Partial(NamedTensors changes = {}) {
  changes.insert({{"factors", Tensor::Of<float>({2, 2}, {1, 2, 3, 4})},
                  {"factor_weights", Tensor::Vector<float>({1, 2})},
                  {"unobserved_weights", Tensor::Scalar(0.5F)},
                  {"input_weights", Tensor::Vector<float>({3, 1})},
                  {"input_indices", Tensor::Of<int64_t>({2, 2}, {0, 1, 0, 0})},
                  {"input_values", Tensor::Vector<float>({2, 1})},
                  {"entry_weights", Tensor()},
                  {"input_block_size", Tensor::Scalar<int64_t>(2)},
                  {"input_is_transpose", Tensor::Scalar(false)}});
  return Operator("WALSComputePartialLhsAndRhs")(test::Arguments(changes));
}

Tensor Masked(const Tensor& a, const Tensor& b, const Tensor& mask, bool transpose_a, bool transpose_b) {
  return Operator("MaskedMatmul")({{"a", a},
                                   {"b", b},
                                   {"mask_indices", mask},
                                   {"transpose_a", Tensor::Scalar(transpose_a)},
                                   {"transpose_b", Tensor::Scalar(transpose_b)}})
      .at("prod_values");
}

Tensor RandomPairs(int64_t count, int64_t rows, int64_t columns, Random& random) {
  Tensor pairs(DType::kInt64, {count, 2});
  int64_t position = 0;
  for (int64_t& index : pairs.Flat<int64_t>()) index = random.Below(position++ % 2 == 0 ? rows : columns);
  return pairs;
}

Tensor RandomWeights(int64_t count, Random& random) {
  Tensor weights(kFloat, {count});
  for (float& weight : weights.Flat<float>()) weight = static_cast<float>(random.Below(4));
  return weights;
}

TEST_P(WalsOpsTest, MatchTensorFlow) {
  const std::vector<test::Case> cases = test::LoadCases("wals.json");
  ASSERT_EQ(cases.size(), 11);
  for (const test::Case& recorded : cases) {
    SCOPED_TRACE(recorded.name);
    for (const test::Step& step : recorded.steps) {
      const auto call = [&] { return Operator(step.Text("op"))(test::Arguments(step.inputs.tensors)); };
      if (!step.Text("error").empty()) {
        EXPECT_EQ(step.Text("error"), Name(kInvalid));
        EXPECT_TRUE(Fails(call, kInvalid, {step.Text("op"), "expected", "got"}));
        continue;
      }
      const NamedTensors outputs = call();
      ASSERT_EQ(outputs.size(), step.outputs.tensors.size());
      for (const auto& [name, want] : step.outputs.tensors) EXPECT_TRUE(Near(outputs.at(name), want, 2e-5)) << name;
    }
  }
}

TEST_P(WalsOpsTest, PartialSidesOfTheSpecificationsExample) {
  const NamedTensors sides = Partial();
  EXPECT_TRUE(Identical(sides.at("partial_lhs"), Tensor::Of<float>({2, 2, 2}, {57, 78, 78, 108, 0, 0, 0, 0})));
  EXPECT_TRUE(Identical(sides.at("partial_rhs"), Tensor::Of<float>({2, 2}, {42.5, 59, 0, 0})));
}

TEST_P(WalsOpsTest, PartialSidesMatchPlainSumsInBothModesAndLayouts) {
  constexpr int64_t kRows = 5, kColumns = 7, kEntries = 60;
  Random random(1);
  for (const int64_t k : {1, 7, 16, 35}) {
    for (const int variant : {0, 1, 2, 3}) {
      const bool per_entry = variant / 2 == 1;
      const int axis = variant % 2;
      const Tensor factors = test::RandomTensor(kFloat, {kColumns, k}, random);
      const Tensor pairs = RandomPairs(kEntries, axis == 0 ? kRows : kColumns, axis == 0 ? kColumns : kRows, random);
      const Tensor values = test::RandomTensor(kFloat, {kEntries}, random);
      const Tensor by_row = RandomWeights(per_entry ? 0 : kRows + 1, random);
      const Tensor by_column = RandomWeights(per_entry ? 0 : kColumns, random);
      const Tensor by_entry = RandomWeights(per_entry ? kEntries : 0, random);

      Tensor lhs(kFloat, {kRows, k, k}), rhs(kFloat, {kRows, k});
      for (int64_t e = 0; e < kEntries; ++e) {
        const int64_t i = pairs.Matrix<int64_t>()(e, axis), j = pairs.Matrix<int64_t>()(e, 1 - axis);
        const float w = per_entry ? by_entry.Flat<float>()[e] : by_row.Flat<float>()[i] * by_column.Flat<float>()[j];
        const std::span f = factors.Matrix<float>().Row(j);
        const std::span square = lhs.Matrix<float>().Row(i);
        for (int64_t p = 0; p < k * k; ++p) square[p] += w * f[p / k] * f[p % k];
        for (int64_t p = 0; p < k; ++p) rhs.Matrix<float>()(i, p) += (0.5F + w) * values.Flat<float>()[e] * f[p];
      }
      const NamedTensors sides = Partial({{"factors", factors},
                                          {"factor_weights", by_column},
                                          {"input_weights", by_row},
                                          {"input_indices", pairs},
                                          {"input_values", values},
                                          {"entry_weights", by_entry},
                                          {"input_block_size", Tensor::Scalar(kRows)},
                                          {"input_is_transpose", Tensor::Scalar(axis == 1)}});
      EXPECT_TRUE(Near(sides.at("partial_lhs"), lhs, 1e-6)) << k << ' ' << variant;
      EXPECT_TRUE(Near(sides.at("partial_rhs"), rhs, 1e-6)) << k << ' ' << variant;
      const std::span last = sides.at("partial_lhs").Matrix<float>().Row(kRows - 1);
      for (int64_t p = 0; p < k * k; ++p) ASSERT_EQ(last[p], last[p % k * k + p / k]);
    }
  }
}

// With 3 entries, the columns that they pick are copied; with 50, all columns are.
TEST_P(WalsOpsTest, MaskedMatmulMatchesPlainSumsInAllFourLayouts) {
  Random random(2);
  for (const int64_t d : {0, 1, 19, 64}) {
    for (const int variant : {0, 1, 2, 3, 4, 5, 6, 7}) {
      const bool flip_a = (variant & 1) != 0, flip_b = (variant & 2) != 0;
      const Tensor a = test::RandomTensor(kFloat, flip_a ? Shape{d, 18} : Shape{18, d}, random);
      const Tensor b = test::RandomTensor(kFloat, flip_b ? Shape{5, d} : Shape{d, 5}, random);
      const Tensor mask = RandomPairs(variant < 4 ? 3 : 50, 18, 5, random);
      const Tensor mask_before = mask.Clone();
      const MatrixView left = a.Matrix<float>(), right = b.Matrix<float>();
      Tensor want(kFloat, {mask.shape()[0]});
      for (int64_t e = 0; e < want.size(); ++e) {
        const int64_t i = mask.Matrix<int64_t>()(e, 0), j = mask.Matrix<int64_t>()(e, 1);
        float& sum = want.Flat<float>()[e];
        for (int64_t t = 0; t < d; ++t)
          sum += (flip_a ? left(t, i) : left(i, t)) * (flip_b ? right(j, t) : right(t, j));
      }
      EXPECT_TRUE(Near(Masked(a, b, mask, flip_a, flip_b), want, 1e-6)) << d << ' ' << variant;
      EXPECT_TRUE(Identical(mask, mask_before));
    }
  }
}

TEST(WalsOps, ResultsAndErrorsDoNotDependOnThreads) {
  constexpr int64_t kEntries = 70'000;
  Random random(3);
  const Tensor factors = test::RandomTensor(kFloat, {40, 3}, random);
  const Tensor values = test::RandomTensor(kFloat, {kEntries}, random);
  const Tensor weights = RandomWeights(40, random);
  Tensor pairs = RandomPairs(kEntries, 40, 40, random);
  const auto partial = [&](int threads) {
    const RunScope scope({.threads = threads});
    return Partial({{"factors", factors},
                    {"factor_weights", weights},
                    {"input_weights", weights},
                    {"input_indices", pairs},
                    {"input_values", values},
                    {"input_block_size", Tensor::Scalar<int64_t>(40)}});
  };
  const auto masked = [&](int threads) {
    const RunScope scope({.threads = threads});
    return Masked(factors, factors, pairs, false, true);
  };
  for (const char* side : {"partial_lhs", "partial_rhs"})
    EXPECT_TRUE(Identical(partial(3).at(side), partial(1).at(side)));
  EXPECT_TRUE(Identical(masked(3), masked(1)));

  for (int64_t e = 32'000; e < kEntries; ++e) pairs.Matrix<int64_t>()(e, 1) = 40;
  EXPECT_TRUE(Fails([&] { partial(3); }, kInvalid, {"input_indices[32000]"}));
  EXPECT_TRUE(Fails([&] { masked(3); }, kInvalid, {"mask_indices[32000]"}));
}

TEST(WalsOps, EmptyInputsGiveZerosOrEmptyOutputs) {
  NamedTensors none = {{"input_indices", Tensor(DType::kInt64, {0, 2})}, {"input_values", Tensor()}};
  EXPECT_TRUE(Identical(Partial(none).at("partial_lhs"), Tensor(kFloat, {2, 2, 2})));
  none.insert({{"factor_weights", Tensor()}, {"input_weights", Tensor()}});
  EXPECT_TRUE(Identical(Partial(none).at("partial_rhs"), Tensor(kFloat, {2, 2})));
  none["input_block_size"] = Tensor::Scalar<int64_t>(0);
  EXPECT_EQ(Partial(none).at("partial_lhs").shape(), (Shape{0, 2, 2}));
  EXPECT_EQ(Partial({{"factors", Tensor(kFloat, {2, 0})}}).at("partial_lhs").shape(), (Shape{2, 0, 0}));
}

TEST(WalsOps, NanPropagatesWithinItsRowAndNoFurther) {
  const NamedTensors sides = Partial({{"factors", Tensor::Of<float>({2, 2}, {NAN, 2, 3, 4})},
                                      {"input_indices", Tensor::Of<int64_t>({2, 2}, {0, 0, 1, 1})}});
  EXPECT_TRUE(Identical(sides.at("partial_lhs"), Tensor::Of<float>({2, 2, 2}, {NAN, NAN, NAN, 12, 18, 24, 24, 32})));
  EXPECT_TRUE(Identical(sides.at("partial_rhs"), Tensor::Of<float>({2, 2}, {NAN, 14, 7.5, 10})));
}

TEST(WalsOps, WhatCrashedTensorFlowIsAnError) {
  const auto refuses = [](const NamedTensors& changes, std::string_view phrase) {
    return Fails([&] { Partial(changes); }, kInvalid, {"WALSComputePartialLhsAndRhs", phrase});
  };
  const auto pair = [](int64_t p, int64_t q) { return Tensor::Of<int64_t>({2, 2}, {0, 0, p, q}); };
  EXPECT_TRUE(refuses({{"input_indices", pair(2, 0)}}, "input_indices[1] to lie within [2,2], got (2, 0)"));
  EXPECT_TRUE(refuses({{"input_indices", pair(0, 2)}}, "(0, 2)"));
  EXPECT_TRUE(refuses({{"input_indices", pair(-1, 0)}}, "(-1, 0)"));
  EXPECT_TRUE(refuses({{"input_indices", pair(0, int64_t{1} << 32)}}, "(0, 4294967296)"));
  EXPECT_TRUE(refuses({{"input_block_size", Tensor::Scalar<int64_t>(1)}, {"input_is_transpose", Tensor::Scalar(true)}},
                      "within [2,1], got (0, 1)"));
  EXPECT_TRUE(refuses({{"input_weights", Tensor::Vector<float>({3})}}, "input_weights [1]"));
  EXPECT_TRUE(refuses({{"input_weights", Tensor::Vector<float>({-3, 1})}}, "entry 0 to be 0 or more, got -6"));
  EXPECT_TRUE(refuses({{"factor_weights", Tensor::Vector<float>({NAN, 1})}}, "entry 1 to be 0 or more, got nan"));
  EXPECT_TRUE(refuses({{"input_block_size", Tensor::Scalar<int64_t>(-1)}}, "got -1"));

  NamedTensors per_entry = {{"factor_weights", Tensor()}, {"input_weights", Tensor()}};
  per_entry["entry_weights"] = Tensor::Vector<float>({0, -0.5});
  EXPECT_TRUE(refuses(per_entry, "got -0.5"));
  per_entry["entry_weights"] = Tensor::Vector<float>({0, 1});
  per_entry["input_block_size"] = Tensor::Scalar(std::numeric_limits<int64_t>::max());
  EXPECT_TRUE(refuses(per_entry, "too many elements"));
  per_entry["input_block_size"] = Tensor::Scalar(int64_t{1} << 50);
  EXPECT_TRUE(Fails([&] { Partial(per_entry); }, ErrorCode::kResourceExhausted));

  const Tensor square(kFloat, {3, 3});
  for (const bool flip : {false, true}) {
    EXPECT_TRUE(Fails([&] { Masked(square, square, pair(0, 3), flip, flip); }, kInvalid, {"MaskedMatmul", "(0, 3)"}));
    EXPECT_TRUE(Fails([&] { Masked(square, square, pair(-1, 0), flip, !flip); }, kInvalid, {"[3,3], got (-1, 0)"}));
  }
}

}  // namespace
}  // namespace walnut
