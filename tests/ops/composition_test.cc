// The values of the operators that stand between layers, against plain code. EveryOp checks their gradients.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "ops/harness/tensors.h"
#include "support/errors.h"
#include "support/every_target.h"
#include "walnut/network.h"
#include "walnut/training.h"

namespace walnut {
namespace {

using test::Doubles;
using test::Fails;
using test::Identical;
using test::kFloat;
using test::kInvalid;
using test::Near;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

using Composition = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(Composition);

Tensor Noise(const Shape& shape, DType dtype = kFloat) {
  Random random(shape.ElementCount());
  return test::RandomTensor(dtype, shape, random);
}

Tensor Grouped(Tensor tensor, Lod lod) {
  tensor.set_lod(std::move(lod));
  return tensor;
}

// Returns what `layer` gives for `x` in a graph.
Tensor Through(const Tensor& x, const std::function<Value(Value)>& layer) {
  Graph graph;
  const Value input = graph.Input("x", x.dtype());
  return graph.Run({{input, x}}, {layer(input)})[0];
}

TEST_P(Composition, ActivationsFollowTheirFormulasInBothPrecisions) {
  const std::vector<std::pair<Value (*)(Value), double (*)(double)>> cases = {
      {Relu, [](double x) { return std::max(x, 0.0); }},
      {Relu6, [](double x) { return std::clamp(x, 0.0, 6.0); }},
      {Tanh, [](double x) { return std::tanh(x); }},
      {Sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }}};
  std::vector<double> points = {-1e30, -800, -100, 100, 800, 0x1p100};
  for (int i = -40; i <= 40; ++i) points.push_back(i / 4.0);
  const Shape shape = {std::ssize(points)};
  for (const auto& [layer, formula] : cases) {
    std::vector<double> want(points.size());
    std::ranges::transform(points, want.begin(), formula);
    const Tensor floats = Tensor::Of<float>(shape, std::vector<float>(points.begin(), points.end()));
    EXPECT_THAT(Doubles(Through(floats, layer)), Pointwise(DoubleNear(3e-7), want));
    EXPECT_THAT(Doubles(Through(Tensor::Of<double>(shape, points), layer)), Pointwise(DoubleNear(1e-15), want));
  }
}

double LogSumExp(std::span<const double> scores) {
  const double most = std::ranges::max(scores);
  double sum = 0;
  for (const double score : scores) sum += std::exp(score - most);
  return most + std::log(sum);
}

TEST_P(Composition, SoftmaxIsStableAndHonoursAMask) {
  for (const int64_t width : {1, 7, 16, 45}) {
    Tensor x = Noise({2, 1, width});
    for (float& score : x.Matrix<float>().Row(1)) score = 8 * score - 1000;
    std::vector<double> want = Doubles(x);
    for (const std::span row : {std::span(want).first(width), std::span(want).last(width)}) {
      const double total = LogSumExp(row);
      for (double& score : row) score = std::exp(score - total);
    }
    EXPECT_THAT(Doubles(Through(x, RowSoftmax)), Pointwise(DoubleNear(1e-6), want));
  }
  EXPECT_THAT(Doubles(Through(Tensor::Vector<float>({3, -INFINITY, 3}), RowSoftmax)), ElementsAre(0.5, 0, 0.5));
  EXPECT_THAT(Doubles(Through(Tensor::Vector<float>({3, NAN}), RowSoftmax)), testing::Each(testing::IsNan()));
}

TEST_P(Composition, TheSigmoidLossIsAMeanThatNeverOverflows) {
  Tensor logits = Noise({4200});
  Tensor targets(kFloat, {4200});
  logits.Flat<float>()[0] = 500;
  logits.Flat<float>()[1] = -500;
  double want = 0;
  for (int64_t i = 0; i < logits.size(); ++i) {
    const double z = logits.Flat<float>()[i];
    const double t = targets.Flat<float>()[i] = static_cast<float>(i % 3) / 2;
    want += (t * LogSumExp({{0, -z}}) + (1 - t) * LogSumExp({{0, z}})) / 4200;
  }
  const auto loss = [&](Value z) { return SigmoidCrossEntropy(z, z.graph().Constant(targets)); };
  EXPECT_NEAR(Through(logits, loss).Item<float>(), want, 1e-5);
  logits.Flat<float>()[4199] = NAN;
  EXPECT_THAT(Through(logits, loss).Item<float>(), testing::IsNan());
}

TEST_P(Composition, TheListLossWeighsEachWantedRowAndIgnoresAMaskedOne) {
  const std::vector<int64_t> offsets = {0, 200, 200, 201, 238};
  Tensor scores = Grouped(Noise({238, 1}), {offsets});
  Tensor targets(kFloat, {238, 1});
  scores.Flat<float>()[1] = -INFINITY;
  const std::vector<double> all = Doubles(scores);
  double want = 0;
  for (const auto& [list, row, weight] : {std::tuple(0, 0, 1.0F), {0, 199, 2.0F}, {2, 200, 1.0F}, {3, 222, 0.5F}}) {
    targets.Flat<float>()[row] = weight;
    want += weight * (LogSumExp(std::span(all).subspan(offsets[list], offsets[list + 1] - offsets[list])) - all[row]);
  }
  const auto loss = [&](Value x) { return ListSoftmaxCrossEntropy(x, x.graph().Constant(targets)); };
  EXPECT_NEAR(Through(scores, loss).Item<float>(), want / 4, 1e-5);
  EXPECT_EQ(Through(scores, [&](Value x) { return Gradients(loss(x), {x})[0].values; }).Flat<float>()[1], 0);
  EXPECT_TRUE(Fails([&] { Through(Grouped(scores, {}), loss); }, kInvalid, {"LoD", "[[0,238]]"}));
}

TEST_P(Composition, PoolingGivesZerosForAnEmptySequenceAndKeepsTheUpperLod) {
  const Tensor x = Grouped(Noise({4, 37}), {{0, 1, 3}, {0, 3, 3, 4}});
  const MatrixView rows = x.Matrix<float>();
  for (const std::string pooling : {"sum", "mean", "last"}) {
    Tensor want(kFloat, {3, 37});
    for (int64_t j = 0; j < 37; ++j) {
      const float sum = rows(0, j) + rows(1, j) + rows(2, j);
      want.Matrix<float>()(0, j) = pooling == "last" ? rows(2, j) : sum / (pooling == "mean" ? 3.0F : 1.0F);
      want.Matrix<float>()(2, j) = rows(3, j);
    }
    const Tensor got = Through(x, [&](Value v) { return SequencePool(v, pooling); });
    EXPECT_TRUE(Near(got, want, 1e-7)) << pooling;
    EXPECT_EQ(got.lod(), (Lod{{0, 1, 3}}));
  }
}

TEST_P(Composition, TopKIsTheStartOfAStableSortWithNanFirst) {
  Tensor x = Noise({150});
  const std::span row = x.Flat<float>();
  for (float& value : row) value = std::round(4 * value);
  row[40] = row[149] = NAN;
  row[3] = -INFINITY;
  std::vector<int64_t> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return std::isnan(row[i]) ? -INFINITY : -row[i]; });
  for (const int64_t k : {0, 1, 2, 9, 150}) {
    const NamedTensors top = Operator("TopK", {{"k", k}})({{"x", x}});
    EXPECT_TRUE(Identical(top.at("indices"), Tensor::Of<int64_t>({k}, std::span(order).first(k))));
    EXPECT_TRUE(
        Identical(top.at("values"), Operator("Gather")({{"table", x}, {"rows", top.at("indices")}}).at("values")));
  }
  EXPECT_TRUE(Fails([&] { Operator("TopK", {{"k", 151}})({{"x", x}}); }, kInvalid, {"151", "[150]"}));
}

TEST_P(Composition, TransposeMovesEveryElementUnderEveryPermutation) {
  const Shape shape = {3, 18, 1, 21};
  for (const DType dtype : {kFloat, DType::kFloat64}) {
    const Tensor x = Noise(shape, dtype);
    const std::vector<double> from = Doubles(x);
    std::vector<int64_t> perm = {0, 1, 2, 3};
    do {
      std::vector<double> want(from.size());
      for (int64_t i = 0; i < x.size(); ++i) {
        const int64_t index[] = {i / (18 * 21), i / 21 % 18, 0, i % 21};
        int64_t position = 0;
        for (const int64_t axis : perm) position = position * shape[axis] + index[axis];
        want[position] = from[i];
      }
      ASSERT_EQ(Doubles(Through(x, [&](Value v) { return Transpose(v, perm); })), want);
    } while (std::ranges::next_permutation(perm).found);
  }
}

TEST(Layout, ConcatReshapeAndMatMulKeepTheLodWhileRowsStayRows) {
  const Tensor x = Grouped(Tensor::Of<float>({2, 2}, {1, 2, 3, 4}), {{0, 0, 2}});
  const auto expect = [&](const std::function<Value(Value)>& layer, const Tensor& want, bool has_lod) {
    const Tensor got = Through(x, layer);
    EXPECT_TRUE(Identical(got, want));
    EXPECT_EQ(got.lod(), has_lod ? x.lod() : Lod());
  };
  const auto column = [](Value like) { return like.graph().Constant(Tensor::Of<float>({2, 1}, {8, 9})); };
  expect([&](Value v) { return Concatenate({column(v), v}); }, Tensor::Of<float>({2, 3}, {8, 1, 2, 9, 3, 4}), true);
  expect([](Value v) { return Concatenate({v, v}, 0); }, Tensor::Of<float>({4, 2}, {1, 2, 3, 4, 1, 2, 3, 4}), false);
  expect([](Value v) { return Reshape(v, {kUnknown, 1, 2}); }, x.Reshaped({2, 1, 2}), true);
  expect([](Value v) { return Reshape(v, {kUnknown}); }, x.Reshaped({4}), false);
  expect([](Value v) { return Transpose(v); }, Tensor::Of<float>({2, 2}, {1, 3, 2, 4}), false);
  expect([&](Value v) { return MatMul(v, column(v)); }, Tensor::Of<float>({2, 1}, {26, 60}), true);
  expect([&](Value v) { return column(v) - v; }, Tensor::Of<float>({2, 2}, {7, 6, 6, 5}), true);
}

TEST(Layout, RefusesAttributesThatDoNotFit) {
  const Tensor x = Noise({2, 3});
  const auto refuses = [&](const std::function<Value(Value)>& layer, const char* phrase) {
    return Fails([&] { Through(x, layer); }, kInvalid, {phrase});
  };
  EXPECT_TRUE(refuses([](Value v) { return Reshape(v, {kUnknown, 4}); }, "cannot give x [2,3] the shape [?,4]"));
  EXPECT_TRUE(refuses([](Value v) { return Reshape(v, {kUnknown, kUnknown}); }, "at most one"));
  EXPECT_TRUE(refuses([](Value v) { return Reshape(v, {kUnknown, 0}); }, "could be anything"));
  EXPECT_TRUE(refuses([](Value v) { return Reshape(v, {INT64_MAX, 2, kUnknown}); }, "too many elements"));
  EXPECT_TRUE(refuses([](Value v) { return Transpose(v, {0, 0}); }, "each of the 2 axes"));
  EXPECT_TRUE(refuses([](Value v) { return Transpose(v, {2, 1, 0}); }, "each of the 2 axes"));
  EXPECT_TRUE(refuses([](Value v) { return Concatenate({v, v}, -3); }, "an axis of [2,3], got -3"));
  EXPECT_TRUE(refuses([](Value v) { return Concatenate({v, Transpose(v)}); }, "values[1] to be [2,?], got [3,2]"));
  EXPECT_TRUE(refuses([](Value v) { return v * Transpose(v); }, "got [2,3] and [3,2]"));
  EXPECT_TRUE(refuses([](Value v) { return SequencePool(v, "median"); }, "pooling"));
}

// Such a tensor takes no memory, so nothing else limits its other sizes.
TEST(Layout, ATensorWithoutElementsTakesNoTime) {
  constexpr int64_t kHuge = int64_t{1} << 50;
  const Tensor x = Grouped(Tensor(kFloat, {kHuge, 0}), {{0, kHuge}});
  const auto pipeline = [](Value v) {
    const Value empty = v.graph().Constant(Tensor(kFloat, {0, 0}));
    const Value wide = Fc(MatMul(RowSoftmax(Concatenate({v, Transpose(Transpose(v))})), empty), empty) * v;
    const Value top = v.graph().Apply("TopK", {{"x", wide}}, {{"k", 0}})["values"];
    return Gradients(SequencePool(top, "mean"), {v})[0].values;
  };
  EXPECT_EQ(Through(x, pipeline).shape(), x.shape());
}

}  // namespace
}  // namespace walnut
