// The values of the softmax, layer normalisation, dropout and clipping. EveryOp checks their gradients at small sizes.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "ops/harness/tensors.h"
#include "support/errors.h"
#include "support/every_target.h"
#include "walnut/training.h"

namespace walnut {
namespace {

using test::Identical;
using test::kFloat;
using test::Near;
using test::RandomTensor;

using NetworkOpsTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(NetworkOpsTest);

// The loss and the dense gradients, one score at a time.
std::vector<Tensor> PlainSoftmax(const NamedTensors& in) {
  const MatrixView queries = in.at("queries").Matrix<float>();
  const MatrixView table = in.at("table").Matrix<float>();
  std::vector<Tensor> out = {Tensor(kFloat, {})};
  for (const char* name : {"queries", "table", "bias"}) out.emplace_back(kFloat, in.at(name).shape());
  for (int64_t t = 0; t < queries.rows(); ++t) {
    const int64_t target = in.at("targets").Flat<int64_t>()[t];
    std::map<int64_t, double> powers = {{target, 0}};
    for (const int64_t row : in.at("candidates").Flat<int64_t>()) powers[row] = 0;
    double total = 0;
    for (auto& [row, power] : powers) {
      double score = in.at("bias").Flat<float>()[row];
      for (int64_t j = 0; j < table.cols(); ++j) score += double{queries(t, j)} * table(row, j);
      total += power = std::exp(score);
    }
    out[0].Flat<float>()[0] -= static_cast<float>(std::log(powers[target] / total) / queries.rows());
    for (const auto& [row, power] : powers) {
      const auto slope = static_cast<float>((power / total - (row == target ? 1 : 0)) / queries.rows());
      for (int64_t j = 0; j < table.cols(); ++j) {
        out[1].Matrix<float>()(t, j) += slope * table(row, j);
        out[2].Matrix<float>()(row, j) += slope * queries(t, j);
      }
      out[3].Flat<float>()[row] += slope;
    }
  }
  return out;
}

// Every other row is a candidate. The biases rise by `ramp` in all, so that each chunk brings a new maximum.
NamedTensors SoftmaxCase(int64_t count, int64_t classes, int64_t width, float ramp) {
  Random random(count);
  NamedTensors in = {{"queries", RandomTensor(kFloat, {count, width}, random)},
                     {"table", RandomTensor(kFloat, {classes, width}, random)},
                     {"bias", Tensor(kFloat, {classes})},
                     {"targets", Tensor(DType::kInt64, {count})},
                     {"candidates", Tensor(DType::kInt64, {classes / 2})}};
  for (int64_t row = 0; row < classes; ++row) in["bias"].Flat<float>()[row] = ramp * row / classes;
  for (int64_t& target : in["targets"].Flat<int64_t>()) target = random.Below(classes);
  for (int64_t k = 0; k < classes / 2; ++k) in["candidates"].Flat<int64_t>()[k] = 2 * k;
  return in;
}

std::vector<Tensor> FusedSoftmax(const NamedTensors& in) {
  Graph graph;
  std::vector<Argument<Value>> arguments;
  std::map<std::string, Value> values;
  for (const auto& [name, tensor] : in) {
    arguments.emplace_back(name, values.emplace(name, graph.Constant(tensor)).first->second);
  }
  std::vector<Value> fetches = {graph.Apply("SoftmaxCrossEntropy", arguments)["loss"]};
  for (const Gradient& gradient :
       Gradients(fetches[0], {values.at("queries"), values.at("table"), values.at("bias")})) {
    fetches.push_back(gradient.Dense());
  }
  return graph.Run({}, fetches);
}

TEST_P(NetworkOpsTest, SoftmaxMatchesPlainSumsAcrossBlocksAndChunks) {
  for (const NamedTensors& in : {SoftmaxCase(1, 1, 3, 0), SoftmaxCase(1100, 10, 2, 1), SoftmaxCase(65, 800, 5, 8),
                                 SoftmaxCase(9, 400, 33, 500), SoftmaxCase(0, 6, 2, 0)}) {
    const std::vector<Tensor> got = FusedSoftmax(in);
    const std::vector<Tensor> want = PlainSoftmax(in);
    for (size_t i = 0; i < want.size(); ++i) EXPECT_TRUE(Near(got[i], want[i], 1e-5)) << in.at("table").shape() << i;
  }
}

TEST_P(NetworkOpsTest, SoftmaxShowsAnOverflow) {
  for (const float bad : {NAN, INFINITY}) {
    NamedTensors in = SoftmaxCase(3, 500, 4, 0);
    in["bias"].Flat<float>()[2] = bad;
    EXPECT_TRUE(std::isnan(FusedSoftmax(in)[0].Item<float>()));
  }
}

TEST(Softmax, IsTheSameOnAnyNumberOfThreads) {
  const NamedTensors in = SoftmaxCase(2500, 60, 8, 1);
  const auto on = [&](int threads) {
    const RunScope scope({.threads = threads});
    return FusedSoftmax(in);
  };
  for (size_t i = 0; i < 4; ++i) EXPECT_TRUE(Identical(on(5)[i], on(1)[i]));
}

TEST(Softmax, RefusesRepeatedCandidatesAndASecondDerivative) {
  NamedTensors in = SoftmaxCase(2, 6, 2, 0);
  in["candidates"] = Tensor::Vector<int64_t>({1, 1});
  EXPECT_TRUE(test::Fails([&] { FusedSoftmax(in); }, ErrorCode::kInvalidArgument, {"ascending candidates"}));
  Graph graph;
  const Value x = graph.Constant(in["table"]);
  const Node node =
      graph.Apply("SoftmaxCrossEntropy", {{"queries", x}, {"table", x}, {"targets", graph.Input("", DType::kInt64)}});
  EXPECT_TRUE(
      test::Fails([&] { Gradients(node["table_gradient"], {x}); }, ErrorCode::kUnimplemented, {"table_gradient"}));
}

TEST_P(NetworkOpsTest, LayerNormStandardisesEachRow) {
  for (const int64_t width : {1, 7, 16, 67}) {
    Random random(width);
    const NamedTensors in = {{"x", RandomTensor(kFloat, {3, width}, random)},
                             {"gain", RandomTensor(kFloat, {width}, random)},
                             {"bias", RandomTensor(kFloat, {width}, random)}};
    Tensor want(kFloat, {3, width});
    for (int64_t i = 0; i < 3; ++i) {
      const std::span x = in.at("x").Matrix<float>().Row(i);
      const double mean = std::accumulate(x.begin(), x.end(), 0.0) / width;
      const double variance = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / width - mean * mean;
      for (int64_t j = 0; j < width; ++j) {
        const auto z = static_cast<float>((x[j] - mean) / std::sqrt(variance + 1e-5));
        want.Matrix<float>()(i, j) = in.at("gain").Flat<float>()[j] * z + in.at("bias").Flat<float>()[j];
      }
    }
    EXPECT_TRUE(Near(Operator("LayerNorm")(test::Arguments(in)).at("y"), want, 1e-5)) << width;
  }
}

TEST(Dropout, DropsItsShareAndKeepsTheMean) {
  constexpr int64_t kSize = 40'001;
  const Tensor ones = Tensor::Of<float>({kSize}, std::vector<float>(kSize, 1));
  const auto drop = [&](double rate, int64_t seed, int64_t stream) {
    return Operator("Dropout", {{"rate", rate}, {"stream", stream}})({{"x", ones}, {"seed", Tensor::Scalar(seed)}})
        .at("y");
  };
  const Tensor dropped = drop(0.75, 1, 0);
  const int64_t kept = std::ranges::count(dropped.Flat<float>(), 4);
  EXPECT_NEAR(kept, kSize / 4.0, 300);
  EXPECT_EQ(std::ranges::count(dropped.Flat<float>(), 0), kSize - kept);
  EXPECT_TRUE(Identical(drop(0.75, 1, 0), dropped));
  EXPECT_FALSE(Identical(drop(0.75, 2, 0), dropped) || Identical(drop(0.75, 1, 1), dropped));
  EXPECT_TRUE(Identical(drop(0, 1, 0), ones));
  EXPECT_TRUE(test::Fails([&] { drop(1, 1, 0); }, ErrorCode::kInvalidArgument, {"below 1"}));
}

TEST(ClipByGlobalNorm, ScalesDenseAndSparseGradientsAlike) {
  Graph graph;
  const Value dense = graph.Variable("dense", Tensor::Vector<float>({1}));
  const Value table = graph.Variable("table", Tensor::Vector<float>({1, 1}));
  const Value loss = 3 * dense + 4 * Gather(table, graph.Constant(Tensor::Vector<int64_t>({1})));
  for (const auto& [max_norm, factor] : {std::pair(2.5, 0.5F), {9, 1}}) {
    const std::vector<Gradient> clipped = ClipByGlobalNorm(Gradients(loss, {dense, table}), max_norm);
    const std::vector<Tensor> got = graph.Run({}, {clipped[0].Dense(), clipped[1].Dense()});
    EXPECT_TRUE(Identical(got[0], Tensor::Vector<float>({3 * factor})));
    EXPECT_TRUE(Identical(got[1], Tensor::Vector<float>({0, 4 * factor})));
  }
}

}  // namespace
}  // namespace walnut
