// RnnBatchStep as functions, as a cell and as an operator.

#include "walnut/rnn.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "ops/harness/allocations.h"
#include "ops/harness/conformance.h"
#include "ops/harness/gradient_check.h"
#include "ops/harness/tensors.h"
#include "support/errors.h"
#include "support/every_target.h"
#include "support/matrices.h"

namespace walnut {
namespace {

using test::Arguments;
using test::Fails;
using test::Identical;
using test::kInvalid;
using test::Near;
using test::RandomTensor;

constexpr std::array<const char*, 3> kWeights = {"input_weights", "aux_input_weights", "recurrent_weights"};

// The operator's inputs, and all three ways to step with them.
struct Problem {
  bool IsHybrid() const { return tensors.at("input_weights").dtype() == DType::kInt8; }
  bool HasAux() const { return tensors.contains("aux_input"); }

  template <typename T>
  std::span<const T> Flat(const std::string& name) const {
    return tensors.contains(name) ? tensors.at(name).Flat<T>() : std::span<const T>();
  }
  template <typename T>
  MatrixView<const T> View(const std::string& name) const {
    return tensors.contains(name) ? tensors.at(name).Matrix<T>() : MatrixView<const T>();
  }
  float Scale(const std::string& name) const {
    return tensors.contains(name) ? tensors.at(name + "_scale").Item<float>() : 1;
  }

  // A call of the overload that fits, which itself allocates nothing.
  std::function<void()> Function(std::span<float> state, std::span<float> out) const {
    const auto x = Flat<float>("input"), aux = Flat<float>("aux_input"), bias = Flat<float>("bias");
    const int64_t b = View<float>("input").rows(), i = View<float>("input").cols(), u = std::ssize(bias);
    const int64_t a = View<float>("aux_input").cols();
    const Activation f = activation;
    if (!IsHybrid()) {
      const auto wx = Flat<float>(kWeights[0]), wa = Flat<float>(kWeights[1]), wh = Flat<float>(kWeights[2]);
      if (!HasAux()) return [=] { RnnBatchStep(x, wx, wh, bias, i, u, b, f, state, out); };
      return [=] { RnnBatchStep(x, wx, aux, wa, wh, bias, i, a, u, b, f, state, out); };
    }
    const auto wx = Flat<int8_t>(kWeights[0]), wa = Flat<int8_t>(kWeights[1]), wh = Flat<int8_t>(kWeights[2]);
    const float sx = Scale(kWeights[0]), sa = Scale(kWeights[1]), sh = Scale(kWeights[2]);
    std::vector<int8_t> qx(b * i, 99), qa(b * a, 99), qh(b * u, 99);
    std::vector<float> s(b, NAN);
    if (!HasAux()) return [=]() mutable { RnnBatchStep(x, wx, sx, wh, sh, bias, i, u, b, f, qx, qh, s, state, out); };
    return
        [=]() mutable { RnnBatchStep(x, wx, sx, aux, wa, sa, wh, sh, bias, i, a, u, b, f, qx, qa, qh, s, state, out); };
  }

  RnnWeights FloatWeights() const {
    return {View<float>(kWeights[0]), View<float>(kWeights[1]), View<float>(kWeights[2]), Flat<float>("bias")};
  }

  RnnCell Cell() const {
    if (!IsHybrid()) return {FloatWeights(), activation};
    const auto weights = [&](int i) { return QuantizedWeights{View<int8_t>(kWeights[i]), Scale(kWeights[i])}; };
    return {HybridRnnWeights{weights(0), weights(1), weights(2), Flat<float>("bias")}, activation};
  }

  Tensor StepWith(const RnnCell& cell) const {
    Tensor state = tensors.at("hidden_state").Clone();
    Tensor out(DType::kFloat32, state.shape());
    cell.Step(Flat<float>("input"), Flat<float>("aux_input"), state.Flat<float>(), out.Flat<float>());
    EXPECT_TRUE(Identical(state, out));
    return out;
  }

  Attrs attrs() const { return {{"activation", std::string(Name(activation))}}; }
  Tensor Operate() const { return Operator("RnnBatchStep", attrs())(Arguments(tensors)).at("output"); }

  // From the function, the cell and the operator.
  std::array<Tensor, 3> Outputs() const {
    const Tensor before = tensors.at("hidden_state").Clone();
    Tensor state = before.Clone();
    Tensor out(DType::kFloat32, state.shape());
    Function(state.Flat<float>(), out.Flat<float>())();
    EXPECT_TRUE(Identical(state, out)) << "every row's state is its own output";
    std::array outputs = {out, StepWith(Cell()), Operate()};
    EXPECT_TRUE(Identical(tensors.at("hidden_state"), before)) << "the operator leaves the state alone";
    return outputs;
  }

  Problem Quantized() const {
    Problem hybrid = *this;
    for (const std::string name : kWeights) {
      if (!tensors.contains(name)) continue;
      Tensor& values = hybrid.tensors[name] = Tensor(DType::kInt8, tensors.at(name).shape());
      hybrid.tensors[name + "_scale"] = Tensor::Scalar(QuantizeWeights(Flat<float>(name), values.Flat<int8_t>()));
    }
    return hybrid;
  }

  NamedTensors tensors;
  Activation activation = Activation::kNone;
};

Problem RandomProblem(int64_t batch, int64_t inputs, int64_t aux, int64_t units) {
  Random random(batch + units);
  const auto make = [&](const Shape& shape) { return RandomTensor(DType::kFloat32, shape, random); };
  Problem problem = {{{"input", make({batch, inputs})},
                      {"input_weights", make({units, inputs})},
                      {"recurrent_weights", make({units, units})},
                      {"bias", make({units})},
                      {"hidden_state", make({batch, units})}}};
  if (aux > 0) problem.tensors.insert({{"aux_input", make({batch, aux})}, {"aux_input_weights", make({units, aux})}});
  return problem;
}

using Rnn = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(Rnn);

TEST_P(Rnn, AgreesWithTfLite) {
  const std::vector<test::Case> cases = test::LoadCases("rnn.json");
  ASSERT_EQ(cases.size(), 17);
  for (const test::Case& recorded : cases) {
    Problem problem = {recorded.tensors, ParseActivation(recorded.Text("activation"))};
    problem.tensors["hidden_state"] = problem.tensors.extract("initial_hidden_state").mapped();
    for (const std::string name : kWeights) {
      if (!recorded.fields.contains(name + "_scale")) continue;
      problem.tensors[name + "_scale"] = Tensor::Scalar(static_cast<float>(recorded.Number(name + "_scale")));
    }
    for (const test::Step& step : recorded.steps) {
      for (const auto& [name, tensor] : step.tensors) {
        if (name != "output") problem.tensors[name] = tensor;
      }
      const std::span want = step.tensors.at("output").Flat<float>();
      for (const Tensor& output : problem.Outputs()) {
        for (size_t i = 0; i < want.size(); ++i) {
          ASSERT_NEAR(output.Flat<float>()[i], want[i], 2e-5 * (1 + std::abs(want[i]))) << recorded.name;
        }
      }
      problem.tensors["hidden_state"] = step.tensors.at("output");
    }
  }
}

Tensor PlainSums(const Problem& problem) {
  Tensor sums(DType::kFloat32, problem.tensors.at("hidden_state").shape());
  for (int64_t b = 0; b < sums.shape()[0]; ++b) {
    for (int64_t u = 0; u < sums.shape()[1]; ++u) {
      double sum = problem.Flat<float>("bias")[u];
      for (int term = 0; term < 3; ++term) {
        const MatrixView x = problem.View<float>(std::array{"input", "aux_input", "hidden_state"}[term]);
        if (!x.empty()) sum += test::PlainDot(x.Row(b), problem.View<float>(kWeights[term]).Row(u));
      }
      sums.Matrix<float>()(b, u) = static_cast<float>(sum);
    }
  }
  return sums;
}

TEST_P(Rnn, AgreesWithFloat64OnAwkwardSizes) {
  using Sizes = std::array<int64_t, 4>;
  for (const auto [batch, inputs, aux, units] :
       {Sizes{1, 1, 0, 1}, {0, 3, 2, 4}, {2, 3, 2, 0}, {3, 0, 0, 5}, {7, 263, 3, 17}, {50, 9, 17, 6}, {2, 16, 0, 67}}) {
    const Problem problem = RandomProblem(batch, inputs, aux, units);
    const Tensor want = PlainSums(problem);
    for (const Tensor& output : problem.Outputs()) EXPECT_TRUE(Near(output, want, 2e-6));
    const std::array hybrid = problem.Quantized().Outputs();
    EXPECT_TRUE(Near(hybrid[0], want, 0.02));
    EXPECT_TRUE(Identical(hybrid[1], hybrid[0]));
    EXPECT_TRUE(Identical(hybrid[2], hybrid[0]));
    EXPECT_TRUE(Identical(problem.StepWith(RnnCell::Quantized(problem.FloatWeights(), Activation::kNone)), hybrid[0]));
  }
}

TEST_P(Rnn, RowsNeverInfluenceOneAnother) {
  Problem all = RandomProblem(19, 21, 3, 10);
  all.activation = Activation::kTanh;
  all.tensors["input"].Matrix<float>()(4, 2) = NAN;
  all.tensors["hidden_state"].Matrix<float>()(6, 2) = INFINITY;
  const auto row = [](const Tensor& batch) { return Tensor::Of({1, batch.shape()[1]}, batch.Matrix<float>().Row(5)); };
  for (const Problem& batch : {all, all.Quantized()}) {
    Problem alone = batch;
    for (const char* name : {"input", "aux_input", "hidden_state"}) alone.tensors[name] = row(batch.tensors.at(name));
    for (int way = 0; way < 3; ++way) EXPECT_TRUE(Identical(row(batch.Outputs()[way]), alone.Outputs()[way]));
  }
}

// These weights are large enough that a lone row goes through them in bands, and that a batch prefetches them.
TEST_P(Rnn, ALargeCellGivesTheSameBitsInEitherDirection) {
  static const Problem floats = RandomProblem(7, 3701, 5, 139);
  const auto row = [](const Tensor& batch) { return Tensor::Of({1, batch.shape()[1]}, batch.Matrix<float>().Row(6)); };
  for (const Problem& batch : {floats, floats.Quantized()}) {
    const RnnCell cell = batch.Cell();
    const Tensor want = batch.StepWith(cell);
    EXPECT_TRUE(Near(want, batch.Operate(), 1e-5));
    Problem alone = batch;
    for (const char* name : {"input", "aux_input", "hidden_state"}) alone.tensors[name] = row(batch.tensors.at(name));
    for (int step = 0; step < 2; ++step) EXPECT_TRUE(Identical(alone.StepWith(cell), row(want)));
  }
}

TEST_P(Rnn, AZeroRowAddsNothingInTheHybridFormAlone) {
  Problem problem = {{{"input", Tensor::Of<float>({2, 1}, {-0.0f, 1})},
                      {"input_weights", Tensor::Of<float>({1, 1}, {INFINITY})},
                      {"recurrent_weights", Tensor::Of<float>({1, 1}, {1})},
                      {"bias", Tensor::Vector<float>({-0.0f})},
                      {"hidden_state", Tensor(DType::kFloat32, {2, 1})}}};
  for (const Tensor& out : problem.Outputs()) EXPECT_TRUE(Identical(out, Tensor::Of<float>({2, 1}, {NAN, INFINITY})));
  problem.tensors["input_weights"] = Tensor::Of<float>({1, 1}, {1});
  problem = problem.Quantized();
  problem.tensors["input_weights_scale"] = Tensor::Scalar(INFINITY);
  for (const Tensor& out : problem.Outputs()) EXPECT_TRUE(Identical(out, Tensor::Of<float>({2, 1}, {-0.0f, INFINITY})));
}

TEST_P(Rnn, StepsAllocateNothing) {
  const Problem floats = RandomProblem(50, 70, 5, 33);
  if (!test::CountAllocations([] {})) GTEST_SKIP() << "allocations are not counted under a sanitizer";
  EXPECT_GT(test::CountAllocations([&] { floats.Cell(); }), 0);
  for (const Problem& problem : {floats, floats.Quantized()}) {
    std::vector<float> state(50 * 33, 1), out(state.size());
    EXPECT_EQ(test::CountAllocations(problem.Function(state, out)), 0);
    const RnnCell cell = problem.Cell();
    const std::span x = problem.Flat<float>("input"), aux = problem.Flat<float>("aux_input");
    EXPECT_EQ(test::CountAllocations([&] { cell.Step(x, aux, state, out); }), 0);
  }
}

TEST(RnnStep, AHybridCellTakesRowsTooWideForTheStack) {
  const std::array outputs = RandomProblem(2, 32'771, 0, 1).Quantized().Outputs();
  EXPECT_TRUE(Identical(outputs[1], outputs[0]));
}

TEST(RnnStep, QuantisesWeights) {
  std::vector<int8_t> values(3, 9);
  EXPECT_TRUE(
      Fails([&] { std::ignore = QuantizeWeights(std::vector{1.0f, NAN, 0.0f}, values); }, kInvalid, {"element 1"}));
  EXPECT_TRUE(Fails([&] { std::ignore = QuantizeWeights(std::vector{1.0f}, values); }, kInvalid, {"quantized"}));
  EXPECT_EQ(values, std::vector<int8_t>(3, 9));
  EXPECT_EQ(QuantizeWeights(std::vector{-254.0f, 1.0f, 100.0f}, values), 2);
  EXPECT_EQ(values, (std::vector<int8_t>{-127, 1, 50}));
  EXPECT_EQ(QuantizeWeights(std::vector(3, 0.0f), values), 1);
  EXPECT_EQ(values, std::vector<int8_t>(3, 0));
}

TEST(RnnStep, BadCallsWriteNothing) {
  const std::vector<float> x(6, 1), w(6, 1), r(4, 1), bias(2, 1);  // B = 2, I = 3, U = 2.
  const std::vector<int8_t> qw(6, 1), qr(4, 1), wide(132'105);
  std::vector<int8_t> qx(6), qh(4);
  std::vector<float> memory(8, 5), scales(2);
  const std::span state = std::span(memory).first(4), out = std::span(memory).last(4);
  const Activation f = Activation::kRelu;
  const RnnWeights weights = {{w.data(), 2, 3}, {}, {r.data(), 2, 2}, bias};
  const RnnCell cell(weights, f);
  const std::vector<std::pair<const char*, std::function<void()>>> calls = {
      {"RnnBatchStep: expected no negative", [&] { RnnBatchStep(x, w, r, bias, -3, 2, -2, f, state, out); }},
      {"input to hold 2 x 4 elements, got 6", [&] { RnnBatchStep(x, w, r, bias, 4, 2, 2, f, state, out); }},
      {"input to hold", [&] { RnnBatchStep({}, w, r, bias, int64_t{1} << 62, 2, 4, f, state, out); }},
      {"recurrent_weights", [&] { RnnBatchStep(x, w, w, bias, 3, 2, 2, f, state, out); }},
      {"bias", [&] { RnnBatchStep(x, w, r, r, 3, 2, 2, f, state, out); }},
      {"got 7", [&] { RnnBatchStep(x, w, r, bias, 3, 2, 2, static_cast<Activation>(7), state, out); }},
      {"overlaps hidden_state", [&] { RnnBatchStep(x, w, r, bias, 3, 2, 2, f, state, std::span(&memory[3], 4)); }},
      {"overlaps recurrent_weights", [&] { RnnBatchStep(x, w, out, bias, 3, 2, 2, f, state, out); }},
      {"aux_input_weights to hold", [&] { RnnBatchStep(x, w, x, {}, r, bias, 3, 3, 2, 2, f, state, out); }},
      {"aux_input to hold", [&] { RnnBatchStep(x, w, {}, w, r, bias, 3, 3, 2, 2, f, state, out); }},
      {"quantized_hidden_state", [&] { RnnBatchStep(x, qw, 1, qr, 1, bias, 3, 2, 2, f, qx, qx, scales, state, out); }},
      {"overlaps input_weights", [&] { RnnBatchStep(x, qx, 1, qr, 1, bias, 3, 2, 2, f, qx, qh, scales, state, out); }},
      {"overlaps output", [&] { RnnBatchStep(x, qw, 1, qr, 1, bias, 3, 2, 2, f, qx, qh, out.first(2), state, out); }},
      {"whole rows", [&] { cell.Step(x, state.first(3), out); }},
      {"input to hold 2 x 3", [&] { cell.Step(r, state, out); }},
      {"aux_input to hold 2 x 0", [&] { cell.Step(x, x, state, out); }},
      {"overlaps hidden_state", [&] { cell.Step(x, state, state); }},
      {"input_weights to have a row",
       [&] { RnnCell({{w.data(), 3, 2}, {}, weights.recurrent_weights, bias}, f).num_units(); }},
      {"recurrent_weights to be 2 x 2", [&] { RnnCell::Quantized({weights.input_weights, {}, {}, bias}, f); }},
      {"at most 132104",
       [&] {
         RnnCell(HybridRnnWeights{{{wide.data(), 1, 132'105}}, {}, {{qr.data(), 1, 1}}, state.first(1)}, f).num_units();
       }},
      {"relu6", [&] { ParseActivation("gelu"); }}};
  for (const auto& [phrase, call] : calls) EXPECT_TRUE(Fails(call, kInvalid, {phrase})) << phrase;
  EXPECT_EQ(memory, std::vector<float>(8, 5));

  RnnBatchStep(x, w, {}, {}, r, bias, 3, 9, 2, 2, f, state, out);  // No auxiliary input, whatever its size.
  EXPECT_EQ(memory, std::vector<float>(8, 14));
}

TEST(RnnStep, TheOperatorWantsItsPairsWhole) {
  const Problem floats = RandomProblem(2, 3, 4, 5);
  for (const char* name : {"aux_input", "aux_input_weights", "input_weights_scale", "aux_input_weights_scale"}) {
    Problem problem = floats.Quantized();
    problem.tensors.erase(name);
    EXPECT_TRUE(Fails([&] { problem.Operate(); }, kInvalid, {"RnnBatchStep", name}));
  }
  Problem problem = floats;
  problem.tensors["recurrent_weights_scale"] = Tensor::Scalar(1.0f);
  EXPECT_TRUE(Fails([&] { problem.Operate(); }, kInvalid, {"recurrent_weights_scale"}));
}

TEST(RnnStep, OnlyTheFloatFormHasAGradient) {
  Problem problem = RandomProblem(2, 3, 2, 3);
  for (int code = 0; code < 7; ++code) {
    problem.activation = static_cast<Activation>(code);
    EXPECT_TRUE(test::GradientsMatch("RnnBatchStep", problem.tensors, "output", problem.attrs())) << code;
  }
  const auto derive = [&] {
    std::ignore = test::GradientsMatch("RnnBatchStep", problem.Quantized().tensors, "output", problem.attrs());
  };
  EXPECT_TRUE(Fails(derive, ErrorCode::kUnimplemented, {"hybrid"}));
}

}  // namespace
}  // namespace walnut
