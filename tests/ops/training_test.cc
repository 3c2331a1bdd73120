// ref_by_trainer_id, and the helper operators of a loss and its optimiser.

#include "walnut/training.h"

#include <gmock/gmock.h>

#include <cmath>

#include "ops/harness/gradient_check.h"
#include "ops/harness/tensors.h"
#include "support/errors.h"

namespace walnut {
namespace {

using test::Fails;
using test::Identical;
using test::kInvalid;

Tensor Choose(const std::vector<Tensor>& snapshots, const Tensor& trainer) {
  return Operator("ref_by_trainer_id")({{"X", snapshots}, {"TrainerId", trainer}}).at("Out");
}

Tensor Indices(std::initializer_list<int64_t> rows) { return Tensor::Vector(rows); }

TEST(RefByTrainerId, SharesTheChosenStorageWithoutItsLod) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kInt32, DType::kInt64}) {
    std::vector<Tensor> snapshots = {Tensor(dtype, {}), Tensor(dtype, {3, 2})};
    snapshots[1].set_lod({{0, 1, 3}});
    const Tensor chosen = Choose(snapshots, Indices({1}));
    EXPECT_EQ(chosen.data(), snapshots[1].data());
    EXPECT_TRUE(Identical(chosen, snapshots[1]));
    EXPECT_THAT(chosen.lod(), testing::IsEmpty());
    EXPECT_THAT(snapshots[1].lod(), testing::SizeIs(1));
    EXPECT_EQ(Choose(snapshots, Indices({0})).data(), snapshots[0].data());
  }
}

TEST(RefByTrainerId, RefusesWhatPaddleLetThrough) {
  const Tensor x = Tensor::Scalar(1.0F);
  EXPECT_TRUE(Fails([&] { Choose({x, x}, Indices({})); }, kInvalid, {"ref_by_trainer_id", "[1], got [0]"}));
  EXPECT_TRUE(Fails([&] { Choose({x, x}, Tensor::Scalar<int64_t>(0)); }, kInvalid, {"[1], got []"}));
  EXPECT_TRUE(Fails([&] { Choose({x, x}, Indices({2})); }, kInvalid, {"from 0 to 1, got 2"}));
  EXPECT_TRUE(Fails([&] { Choose({x, Tensor::Scalar(1.0)}, Indices({0})); }, kInvalid, {"float32 and float64"}));
  EXPECT_TRUE(Fails([&] { Choose({}, Indices({0})); }, kInvalid, {"X is required"}));
}

TEST(RefByTrainerId, AWriteThroughItReachesOnlyTheChosenVariable) {
  Graph graph;
  const std::vector<Value> snapshots = {graph.Variable("a", Indices({1})), graph.Variable("b", Indices({2}))};
  const Value trainer = graph.Input("trainer", DType::kInt64);
  const Value chosen = graph.Apply("ref_by_trainer_id", {{"X", snapshots}, {"TrainerId", trainer}});
  const Tensor fetched = graph.Run({{trainer, Indices({1})}}, {chosen})[0];
  const std::vector after =
      graph.Run({{trainer, Indices({1})}}, snapshots, {Assign(chosen, graph.Constant(Indices({9})))});
  EXPECT_TRUE(Identical(after[0], Indices({1})));
  EXPECT_TRUE(Identical(after[1], Indices({9})));
  EXPECT_TRUE(Identical(fetched, Indices({2})));

  const Value maybe = graph.Apply("ref_by_trainer_id", {{"X", {chosen, trainer}}, {"TrainerId", trainer}});
  EXPECT_TRUE(Fails([&] { Assign(maybe, chosen); }, kInvalid, {"to be a variable"}));
}

TEST(Training, ArithmeticGivesItsValuesAndKeepsTheLod) {
  Graph graph;
  Tensor rows = Indices({2, 0, 2});
  rows.set_lod({{0, 2, 3}});
  const Value x = Gather(graph.Constant(Tensor::Vector<float>({1, 2, 3})), graph.Constant(rows));
  const Value y = graph.Constant(Tensor::Vector<float>({10, 20, 30}));
  const Value z = 2 * (x * y + x) - y;
  const std::vector results = graph.Run({}, {z, Sum(z)});
  EXPECT_TRUE(Identical(results[0], Tensor::Vector<float>({56, 22, 156})));
  EXPECT_EQ(results[0].lod(), rows.lod());
  EXPECT_TRUE(Identical(results[1], Tensor::Scalar(234.0F)));
}

TEST(Training, AnEmbeddingsGradientHoldsEachUsedRowOnce) {
  Graph graph;
  const Value table = graph.Variable("table", Tensor(DType::kFloat32, {5, 2}));
  const Value loss =
      Sum(Gather(table, graph.Constant(Indices({3, 1, 3})))) + 10 * Sum(Gather(table, graph.Constant(Indices({1}))));
  const Gradient gradient = Gradients(loss, {table})[0];
  ASSERT_TRUE(gradient.rows);
  const std::vector results = graph.Run({}, {*gradient.rows, gradient.values, table}, Sgd({gradient}, 0.5));
  EXPECT_TRUE(Identical(results[0], Indices({1, 3})));
  EXPECT_TRUE(Identical(results[1], Tensor::Of<float>({2, 2}, {11, 11, 2, 2})));
  EXPECT_TRUE(Identical(results[2], Tensor::Of<float>({5, 2}, {0, 0, -5.5, -5.5, 0, 0, -1, -1, 0, 0})));
}

TEST(Training, GradientsAddUpOverDenseAndSparseUses) {
  Random random(1);
  const auto build = [](Graph&, const std::vector<Value>& in) {
    const Value picked = Gather(in[0] * in[0], in[1]);
    return Scale(picked * Gather(in[0], in[1]) - picked, Sum(in[0]));
  };
  EXPECT_TRUE(test::GradientsMatch(build, {test::RandomTensor(DType::kFloat64, {4, 2}, random), Indices({3, 0, 3})}));
}

TEST(Training, AdamFollowsThePapersRecurrence) {
  Graph graph;
  const Value w = graph.Variable("w", Tensor::Vector({1.0}));
  const std::vector<Node> step = Adam(Gradients(Sum(w * w), {w}), 0.1, {.beta1 = 0.8, .beta2 = 0.9, .epsilon = 0.01});
  double want = 1, mean = 0, square_mean = 0;
  for (int t = 1; t <= 5; ++t) {
    mean = 0.8 * mean + 0.2 * 2 * want;
    square_mean = 0.9 * square_mean + 0.1 * 4 * want * want;
    want -= 0.1 * mean / (1 - std::pow(0.8, t)) / (std::sqrt(square_mean / (1 - std::pow(0.9, t))) + 0.01);
    EXPECT_NEAR(graph.Run({}, {w}, step)[0].Item<double>(), want, 1e-12);
  }
}

TEST(Training, SparseAdamLeavesOtherRowsAloneAndNeedsAscendingOnes) {
  Graph graph;
  const Value w = graph.Variable("w", Tensor(DType::kFloat64, {3}));
  const Value rows = graph.Input("rows", DType::kInt64);
  const std::vector<Node> step = Adam({{w, graph.Constant(Tensor::Vector({2.0, -2.0})), rows}}, 0.5);
  EXPECT_TRUE(test::Near(graph.Run({{rows, Indices({0, 1})}}, {w}, step)[0], Tensor::Vector({-0.5, 0.5, 0.0}), 1e-8));

  const std::vector before = graph.Run({}, graph.variables());
  EXPECT_TRUE(Fails([&] { graph.Run({{rows, Indices({1, 1})}}, {}, step); }, kInvalid, {"Adam", "ascending"}));
  const std::vector after = graph.Run({}, graph.variables());
  for (size_t index = 0; index < before.size(); ++index) EXPECT_TRUE(Identical(after[index], before[index]));
  EXPECT_EQ(graph.Run({{rows, Indices({1, 2})}}, {w}, step)[0].Flat<double>()[0], before[0].Flat<double>()[0]);
}

TEST(Training, ARefusedOptimiserAddsNothingToTheGraph) {
  Graph graph;
  const Value w = graph.Variable("w", Tensor::Scalar(1.0F));
  const Value x = graph.Input("x", DType::kFloat32);
  const std::vector<Gradient> gradients = Gradients(w * x, {w, x});
  const std::string before = graph.ToDot();
  EXPECT_TRUE(Fails([&] { Adam({gradients[0]}, 0.1, {.beta1 = 1}); }, kInvalid, {"beta1"}));
  EXPECT_TRUE(Fails([&] { Adam(gradients, 0.1); }, kInvalid, {"variable", "\"x\""}));
  EXPECT_TRUE(Fails([&] { Sgd(gradients, 0.1); }, kInvalid, {"variable", "\"x\""}));
  EXPECT_EQ(graph.ToDot(), before);
  EXPECT_THAT(Adam({gradients[0]}, 0.1), testing::SizeIs(1));
}

}  // namespace
}  // namespace walnut
