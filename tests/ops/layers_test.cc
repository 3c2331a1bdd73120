// fc and RnnSequence, the layers that a network is trained through.

#include <gtest/gtest.h>

#include <array>
#include <set>
#include <utility>

#include "ops/fc/onednn.h"
#include "ops/harness/gradient_check.h"
#include "ops/harness/tensors.h"
#include "support/errors.h"
#include "support/every_target.h"
#include "walnut/graph.h"
#include "walnut/rnn.h"

namespace walnut {
namespace {

using test::Arguments;
using test::Fails;
using test::GradientsMatch;
using test::Identical;
using test::kInvalid;
using test::Near;

using Shapes = std::map<std::string, Shape>;

NamedTensors RandomTensors(const Shapes& shapes, DType dtype = DType::kFloat32) {
  Random random(7);
  NamedTensors tensors;
  for (const auto& [name, shape] : shapes) tensors[name] = test::RandomTensor(dtype, shape, random);
  return tensors;
}

// The outputs of fc and fc_grad together.
NamedTensors ForwardAndBack(NamedTensors inputs, const Attrs& attrs = {}) {
  NamedTensors outputs = Operator("fc_grad", attrs)(Arguments(inputs));
  inputs.erase("Out@GRAD");
  outputs.merge(Operator("fc", attrs)(Arguments(inputs)));
  return outputs;
}

// The same from the formulas, in float64.
NamedTensors PlainFc(const NamedTensors& inputs) {
  const auto read = [&](const char* name) { return test::Doubles(inputs.at(name)); };
  const std::vector x = read("Input"), w = read("W"), g = read("Out@GRAD");
  const Shape& out_shape = inputs.at("Out@GRAD").shape();
  const int64_t depth = inputs.at("Input").shape().Slice(1).ElementCount(), width = out_shape[1];
  const std::vector bias = inputs.contains("Bias") ? read("Bias") : std::vector<double>(width);
  const bool is_filter = inputs.at("W").rank() == 4;
  std::vector<double> out(g.size()), dx(x.size()), dw(w.size()), db(width);
  for (int64_t n = 0; n < out_shape[0]; ++n) {
    for (int64_t o = 0; o < width; ++o) {
      out[n * width + o] = bias[o];
      db[o] += g[n * width + o];
      for (int64_t i = 0; i < depth; ++i) {
        const int64_t weight = is_filter ? o * depth + i : i * width + o;
        out[n * width + o] += x[n * depth + i] * w[weight];
        dx[n * depth + i] += g[n * width + o] * w[weight];
        dw[weight] += x[n * depth + i] * g[n * width + o];
      }
    }
  }
  const auto like = [&](const char* name, const std::vector<double>& values) {
    const Tensor& model = inputs.at(name);
    return model.dtype() == DType::kFloat64
               ? Tensor::Of<double>(model.shape(), values)
               : Tensor::Of<float>(model.shape(), std::vector<float>(values.begin(), values.end()));
  };
  NamedTensors outputs = {{"Out", like("Out@GRAD", out)}, {"Input@GRAD", like("Input", dx)}, {"W@GRAD", like("W", dw)}};
  if (inputs.contains("Bias")) outputs["Bias@GRAD"] = like("Bias", db);
  return outputs;
}

void ExpectNear(const NamedTensors& got, const NamedTensors& want, double tolerance) {
  ASSERT_EQ(got.size(), want.size());
  for (const auto& [name, tensor] : want) EXPECT_TRUE(Near(got.at(name), tensor, tolerance)) << name << tensor.shape();
}

std::vector<Shapes> FcShapes() {
  return {{{"Input", {1, 1}}, {"W", {1, 1}}, {"Out@GRAD", {1, 1}}},
          {{"Input", {19, 35}}, {"W", {35, 67}}, {"Bias", {67}}, {"Out@GRAD", {19, 67}}},
          {{"Input", {3, 2, 3, 4}}, {"W", {24, 5}}, {"Bias", {1, 5}}, {"Out@GRAD", {3, 5}}},
          {{"Input", {18, 2, 3, 4}}, {"W", {17, 2, 3, 4}}, {"Bias", {17}}, {"Out@GRAD", {18, 17}}},
          {{"Input", {2, 24}}, {"W", {5, 4, 3, 2}}, {"Out@GRAD", {2, 5}}},
          {{"Input", {0, 3}}, {"W", {3, 2}}, {"Bias", {2}}, {"Out@GRAD", {0, 2}}},
          {{"Input", {2, 0}}, {"W", {0, 3}}, {"Bias", {3}}, {"Out@GRAD", {2, 3}}},
          {{"Input", {2, 0}}, {"W", {3, 1, 0, 1}}, {"Out@GRAD", {2, 3}}},
          {{"Input", {2, 3}}, {"W", {3, 0}}, {"Bias", {1, 0}}, {"Out@GRAD", {2, 0}}}};
}

using Layers = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(Layers);

TEST_P(Layers, FcFollowsItsFormulas) {
  for (const Shapes& shapes : FcShapes()) {
    for (const auto& [dtype, tolerance] : {std::pair(DType::kFloat32, 2e-6), {DType::kFloat64, 1e-14}}) {
      const NamedTensors inputs = RandomTensors(shapes, dtype);
      ExpectNear(ForwardAndBack(inputs), PlainFc(inputs), tolerance);
    }
  }
}

TEST(Fc, GradientsMatchDifferences) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (const Shapes& shapes : {Shapes{{"Input", {3, 4}}, {"W", {4, 2}}},
                                 Shapes{{"Input", {2, 2, 1, 3}}, {"W", {3, 2, 1, 3}}, {"Bias", {1, 3}}}}) {
      EXPECT_TRUE(GradientsMatch("fc", RandomTensors(shapes, dtype), "Out"));
      EXPECT_TRUE(GradientsMatch("fc", RandomTensors(shapes, dtype), "Out", {{"use_mkldnn", ops::HasOneDnn()}}));
    }
  }
}

Shapes LargeFc() { return {{"Input", {530, 40}}, {"W", {40, 520}}, {"Bias", {520}}, {"Out@GRAD", {530, 520}}}; }

TEST(Fc, OneDnnAgreesWithThePlainKernelOrSaysHowToGetIt) {
  const Attrs onednn = {{"use_mkldnn", true}};
  const NamedTensors doubles = RandomTensors(FcShapes()[1], DType::kFloat64);
  ExpectNear(ForwardAndBack(doubles, onednn), ForwardAndBack(doubles), 0);
  std::vector<Shapes> all = FcShapes();
  all.push_back(LargeFc());
  for (const Shapes& shapes : all) {
    const NamedTensors inputs = RandomTensors(shapes);
    if (ops::HasOneDnn()) {
      ExpectNear(ForwardAndBack(inputs, onednn), ForwardAndBack(inputs), 2e-6);
    } else {
      EXPECT_TRUE(Fails([&] { ForwardAndBack(inputs, onednn); }, ErrorCode::kUnimplemented, {"WALNUT_WITH_ONEDNN"}));
    }
  }
}

void ExpectSameOnAnyThreads(const std::function<NamedTensors()>& run) {
  const auto on = [&](int threads) {
    const RunScope scope({.threads = threads});
    return run();
  };
  const NamedTensors alone = on(1);
  for (const auto& [name, tensor] : on(5)) EXPECT_TRUE(Identical(tensor, alone.at(name))) << name;
}

TEST(Fc, DoesNotDependOnThreads) {
  const NamedTensors inputs = RandomTensors(LargeFc());
  ExpectSameOnAnyThreads([&] { return ForwardAndBack(inputs); });
  ExpectSameOnAnyThreads([&] { return ForwardAndBack(inputs, {{"use_mkldnn", ops::HasOneDnn()}}); });
}

TEST(Fc, PassesOnTheLodAndAnUnknownBatch) {
  NamedTensors inputs = RandomTensors(FcShapes()[2]);
  inputs["Input"].set_lod({{0, 2}, {0, 1, 3}});
  const NamedTensors outputs = ForwardAndBack(inputs);
  EXPECT_EQ(outputs.at("Out").lod(), inputs["Input"].lod());
  EXPECT_EQ(outputs.at("Input@GRAD").lod(), inputs["Input"].lod());

  Graph graph;
  const auto input = [&](const Shape& shape) { return graph.Input("", DType::kFloat32, shape); };
  const Value x = input({kUnknown, 2, kUnknown, 4});
  EXPECT_EQ(graph.Apply("fc", {{"Input", x}, {"W", input({5, 2, 3, 4})}})["Out"].shape(), Shape({kUnknown, 5}));
  EXPECT_EQ(graph.Apply("fc", {{"Input", x}, {"W", input(Shape::Unknown())}, {"Bias", input({1, 6})}})["Out"].shape(),
            Shape({kUnknown, 6}));
}

TEST(Fc, RefusesShapesThatDoNotFit) {
  const std::vector<std::pair<const char*, Shapes>> cases = {
      {"Input to be", {{"Input", {2, 1, 1, 3, 4}}, {"W", {12, 5}}}},
      {"W to be", {{"Input", {2, 3}}, {"W", {3}}}},
      {"take the 3 elements", {{"Input", {2, 3}}, {"W", {5, 3}}}},
      {"take the 3 elements", {{"Input", {0, 3}}, {"W", {5, 1, 2, 2}}}},
      {"same three sizes", {{"Input", {2, 2, 3, 4}}, {"W", {5, 4, 3, 2}}}},
      {"Bias to be [5] or [1,5]", {{"Input", {2, 3}}, {"W", {3, 5}}, {"Bias", {5, 1}}}}};
  for (const auto& [phrase, shapes] : cases) {
    NamedTensors inputs = RandomTensors(shapes);
    EXPECT_TRUE(Fails([&] { Operator("fc")(Arguments(inputs)); }, kInvalid, {"fc: ", phrase}));
    inputs["Out@GRAD"] = Tensor(DType::kFloat32, {2, 5});
    EXPECT_TRUE(Fails([&] { Operator("fc_grad")(Arguments(inputs)); }, kInvalid, {"fc_grad: ", phrase}));
  }
}

TEST(Fc, GradGivesWhatIsAskedFor) {
  NamedTensors inputs = RandomTensors(FcShapes()[2]);
  const Operator grad("fc_grad");
  EXPECT_EQ(grad(Arguments(inputs), {"Bias@GRAD"}).size(), 1);
  EXPECT_TRUE(Fails([&] { grad(Arguments(inputs), {"W@GRAD"}); }, kInvalid, {"Bias@GRAD"}));
  inputs["Out@GRAD"] = Tensor(DType::kFloat32, {4, 5});
  EXPECT_TRUE(Fails([&] { grad(Arguments(inputs)); }, kInvalid, {"Out@GRAD", "[3,5]"}));
}

// Runs the operator twice in a graph, where every input but those in `fed` is a constant, and returns the second
// result.
Tensor RunOnConstants(std::string_view type, const NamedTensors& inputs, const Attrs& attrs,
                      const std::set<std::string>& fed) {
  Graph graph;
  std::vector<Argument<Value>> arguments;
  std::vector<Feed> feeds, zeros;
  for (const auto& [name, tensor] : inputs) {
    const Value value = fed.contains(name) ? graph.Input(name, tensor.dtype()) : graph.Constant(tensor);
    arguments.emplace_back(name, value);
    if (!fed.contains(name)) continue;
    feeds.push_back({value, tensor});
    zeros.push_back({value, Tensor(tensor.dtype(), tensor.shape())});
    zeros.back().tensor.set_lod(tensor.lod());
  }
  const Value result = graph.Apply(type, arguments, attrs);
  graph.Run(zeros, {result});  // Whatever this run keeps of a fed input spoils the next.
  return graph.Run(feeds, {result})[0];
}

TEST_P(Layers, FcWithPackedWeightsFollowsItsFormulas) {
  std::vector<Shapes> all = FcShapes();
  all.push_back({{"Input", {101, 9}}, {"W", {9, 70}}, {"Out@GRAD", {101, 70}}});
  for (const Shapes& shapes : all) {
    for (const auto& [dtype, tolerance] : {std::pair(DType::kFloat32, 2e-6), {DType::kFloat64, 1e-14}}) {
      NamedTensors inputs = RandomTensors(shapes, dtype);
      const Tensor want = Operator("Relu6")({{"x", PlainFc(inputs).at("Out")}}).at("y");
      inputs.erase("Out@GRAD");
      for (const char* fed : {"Input", "W", "Bias"}) {
        EXPECT_TRUE(Near(RunOnConstants("fc", inputs, {{"activation_type", "relu6"}}, {fed}), want, 4 * tolerance));
      }
    }
  }
}

TEST(Fc, ReadsRankThreeAsItsAttributeSays) {
  NamedTensors inputs = RandomTensors({{"Input", {2, 3, 4}}, {"W", {4, 5}}});
  const auto flat = [&](int64_t rows) {
    return Operator("fc")({{"Input", inputs["Input"].Reshaped({rows, 24 / rows})}, {"W", inputs["W"]}}).at("Out");
  };
  EXPECT_TRUE(Identical(Operator("fc")(Arguments(inputs)).at("Out"), flat(6).Reshaped({2, 3, 5})));
  inputs["W"] = RandomTensors({{"W", {12, 5}}})["W"];
  EXPECT_TRUE(Identical(Operator("fc", {{"in_num_col_dims", 1}})(Arguments(inputs)).at("Out"), flat(2)));
  EXPECT_TRUE(Fails([&] { Operator("fc")(Arguments(inputs)); }, kInvalid, {"in_num_col_dims"}));
  EXPECT_TRUE(
      Fails([&] { Operator("fc", {{"in_num_col_dims", 3}})(Arguments(inputs)); }, kInvalid, {"below the rank"}));
}

// Replaces the float weights named `name` by int8 ones, and adds their scale.
void QuantizeInput(NamedTensors& inputs, const std::string& name) {
  const Tensor floats = std::exchange(inputs[name], Tensor(DType::kInt8, inputs[name].shape()));
  inputs[name + "_scale"] = Tensor::Scalar(QuantizeWeights(floats.Flat<float>(), inputs[name].Flat<int8_t>()));
}

TEST_P(Layers, Int8FcIsAHybridStepWithoutAStateToTheBit) {
  for (const auto& [rows, depth, units] : {std::tuple(1, 1, 1), {101, 37, 70}, {3, 130, 17}, {2, 0, 3}}) {
    NamedTensors step = RandomTensors({{"input", {rows, depth}}, {"input_weights", {units, depth}}, {"bias", {units}}});
    for (int row = 48; row < rows - 4; ++row) std::ranges::fill(step["input"].Matrix<float>().Row(row), 0.0f);
    step.insert({{"hidden_state", Tensor(DType::kFloat32, {rows, units})},
                 {"recurrent_weights", Tensor(DType::kFloat32, {units, units})}});
    for (const char* name : {"input_weights", "recurrent_weights"}) QuantizeInput(step, name);
    const Tensor want = Operator("RnnBatchStep", {{"activation", "tanh"}})(Arguments(step)).at("output");
    NamedTensors inputs = {{"Input", step["input"]}, {"Bias", step["bias"]}, {"W_scale", step["input_weights_scale"]}};
    for (const Tensor& weights : {Operator("Transpose")({{"x", step["input_weights"]}}).at("y"),
                                  step["input_weights"].Reshaped({units, 1, depth, 1})}) {
      inputs["W"] = weights;
      for (const char* fed : {"Input", "W", "W_scale"}) {
        EXPECT_TRUE(Identical(RunOnConstants("fc_int8", inputs, {{"activation_type", "tanh"}}, {fed}), want));
      }
    }
  }
}

TEST(Fc, PackedFormsDoNotDependOnThreads) {
  for (const int64_t rows : {3, 300}) {
    const NamedTensors floats = RandomTensors({{"Input", {rows, 600}}, {"W", {600, rows == 3 ? 1200 : 40}}});
    NamedTensors hybrid = floats;
    QuantizeInput(hybrid, "W");
    const Attrs relu = {{"activation_type", "relu"}};
    ExpectSameOnAnyThreads([&] {
      return NamedTensors{{"float", RunOnConstants("fc", floats, relu, {})},
                          {"int8", RunOnConstants("fc_int8", hybrid, relu, {})}};
    });
  }
}

TEST(Fc, RefusesInt8SumsThatCouldOverflow) {
  const NamedTensors inputs = {{"Input", Tensor(DType::kFloat32, {1, 132'105})},
                               {"W", Tensor(DType::kInt8, {132'105, 1})},
                               {"W_scale", Tensor::Scalar(1.0F)}};
  EXPECT_TRUE(Fails([&] { Operator("fc_int8")(Arguments(inputs)); }, kInvalid, {"132104", "int32"}));
}

// With an auxiliary input and initial states. The recurrent weights are small enough for gradients to stay tame.
NamedTensors RandomSequences(const std::vector<int64_t>& lengths, int64_t units) {
  std::vector<int64_t> offsets = {0};
  for (const int64_t length : lengths) offsets.push_back(offsets.back() + length);
  NamedTensors inputs = RandomTensors({{"input", {offsets.back(), 3}},
                                       {"input_weights", {units, 3}},
                                       {"aux_input", {offsets.back(), 2}},
                                       {"aux_input_weights", {units, 2}},
                                       {"recurrent_weights", {units, units}},
                                       {"bias", {units}},
                                       {"hidden_state", {std::ssize(lengths), units}}});
  for (float& weight : inputs["recurrent_weights"].Flat<float>()) weight /= static_cast<float>(units);
  inputs["input"].set_lod({offsets});
  return inputs;
}

std::vector<int64_t> MixedLengths(int64_t count) {
  std::vector<int64_t> lengths(count);
  for (int64_t s = 0; s < count; ++s) lengths[s] = (s * 7 + 3) % 11;
  return lengths;
}

Attrs Tanh() { return {{"activation", "tanh"}}; }

constexpr std::array kRnnWeights = {"input_weights", "aux_input_weights", "recurrent_weights"};

// Steps a cell through each sequence, one event at a time.
Tensor StepByStep(const NamedTensors& inputs, bool is_hybrid, bool reverse) {
  const auto matrix = [&](const char* name) { return inputs.at(name).Matrix<float>(); };
  const RnnWeights weights = {matrix("input_weights"), matrix("aux_input_weights"), matrix("recurrent_weights"),
                              inputs.at("bias").Flat<float>()};
  const RnnCell cell = is_hybrid ? RnnCell::Quantized(weights, Activation::kTanh) : RnnCell(weights, Activation::kTanh);
  const std::vector<int64_t>& offsets = inputs.at("input").lod()[0];
  Tensor states = inputs.at("hidden_state").Clone();
  Tensor outputs(DType::kFloat32, {offsets.back(), cell.num_units()});
  for (int64_t s = 0; s + 1 < std::ssize(offsets); ++s) {
    for (int64_t time = 0; time < offsets[s + 1] - offsets[s]; ++time) {
      const int64_t row = reverse ? offsets[s + 1] - 1 - time : offsets[s] + time;
      cell.Step(matrix("input").Row(row), matrix("aux_input").Row(row), states.Matrix<float>().Row(s),
                outputs.Matrix<float>().Row(row));
    }
  }
  return outputs;
}

TEST_P(Layers, ASequenceEqualsSteppingEventByEventToTheBit) {
  for (const auto& [count, units] : {std::pair(47, 19), {2, 259}, {0, 3}}) {
    const NamedTensors floats = RandomSequences(MixedLengths(count), units);
    NamedTensors hybrid = floats;
    for (const char* name : kRnnWeights) QuantizeInput(hybrid, name);
    for (const auto& [is_hybrid, reverse] : {std::pair(false, false), {false, true}, {true, false}, {true, true}}) {
      const Attrs attrs = {{"activation", "tanh"}, {"reverse", reverse}};
      const Tensor got =
          RunOnConstants("RnnSequence", is_hybrid ? hybrid : floats, attrs, {reverse ? "bias" : "input"});
      EXPECT_TRUE(Identical(got, StepByStep(floats, is_hybrid, reverse)));
      EXPECT_EQ(got.lod(), floats.at("input").lod());
    }
  }
}

TEST(RnnBatchStep, KeepsOnlyConstantWeights) {
  NamedTensors inputs = RandomSequences(std::vector<int64_t>(60, 1), 21);
  for (const bool is_hybrid : {false, true}) {
    for (size_t i = 0; is_hybrid && i < kRnnWeights.size(); ++i) QuantizeInput(inputs, kRnnWeights[i]);
    const Tensor want = Operator("RnnBatchStep", Tanh())(Arguments(inputs)).at("output");
    for (const auto& [fed, tensor] : inputs) {
      EXPECT_TRUE(Near(RunOnConstants("RnnBatchStep", inputs, Tanh(), {fed}), want, is_hybrid ? 0 : 1e-6)) << fed;
    }
  }
}

TEST(BidirectionalRnnSequence, GivesTheAuxiliaryInputToBothDirectionsOrToTheBackwardOneAlone) {
  NamedTensors forward = RandomSequences(MixedLengths(9), 5);
  NamedTensors backward = RandomSequences(MixedLengths(9), 7);
  for (const char* name : {"input", "aux_input"}) backward[name] = forward[name];
  Tensor aux_input = forward["aux_input"];
  const auto expect_two_sequences = [&] {
    NamedTensors inputs = {{"input", forward["input"]}, {"aux_input", aux_input}};
    for (const auto& [name, tensor] : forward) {
      if (!name.ends_with("input")) inputs.insert({{"fw_" + name, tensor}, {"bw_" + name, backward[name]}});
    }
    const NamedTensors got = Operator("BidirectionalRnnSequence", Tanh())(Arguments(inputs));
    const Operator reversed("RnnSequence", {{"activation", "tanh"}, {"reverse", true}});
    EXPECT_TRUE(Identical(got.at("fw_output"), Operator("RnnSequence", Tanh())(Arguments(forward)).at("output")));
    EXPECT_TRUE(Identical(got.at("bw_output"), reversed(Arguments(backward)).at("output")));
    EXPECT_EQ(got.at("bw_output").lod(), forward["input"].lod());
  };
  expect_two_sequences();

  backward["input_weights"] = backward["aux_input_weights"];
  for (const char* name : {"aux_input", "aux_input_weights"}) {
    forward.erase(name);
    backward.erase(name);
  }
  aux_input.set_lod({{0, aux_input.shape()[0]}});
  for (NamedTensors* layer : {&forward, &backward}) layer->erase("hidden_state");
  EXPECT_TRUE(Fails(expect_two_sequences, kInvalid, {"the LoD of input"}));
  aux_input.set_lod(forward["input"].lod());
  backward["input"] = aux_input;
  expect_two_sequences();
}

TEST(RnnSequence, GradientsMatchDifferences) {
  NamedTensors inputs = RandomSequences({2, 0, 4, 1, 3, 1, 0, 2}, 3);
  EXPECT_TRUE(GradientsMatch("RnnSequence", inputs, "output", Tanh()));
  EXPECT_TRUE(GradientsMatch("RnnSequence", RandomSequences({0, 0}, 2), "output", Tanh()));
  for (const char* optional : {"aux_input", "aux_input_weights", "hidden_state"}) inputs.erase(optional);
  EXPECT_TRUE(GradientsMatch("RnnSequence", inputs, "output", {{"activation", "sigmoid"}}));
}

TEST(RnnSequence, DoesNotDependOnThreads) {
  ExpectSameOnAnyThreads([] {
    NamedTensors inputs = RandomSequences(MixedLengths(150), 40);
    inputs.merge(Operator("RnnSequence", Tanh())(Arguments(inputs)));
    inputs["output@GRAD"] = inputs["output"];
    inputs.merge(Operator("RnnSequenceGrad", Tanh())(Arguments(inputs)));
    return inputs;
  });
}

TEST(RnnSequence, NeedsALodThatFitsTheStates) {
  NamedTensors inputs = RandomSequences({2, 3}, 4);
  const auto run = [&] { Operator("RnnSequence", Tanh())(Arguments(inputs)); };
  inputs["input"].set_lod({{0, 5}});
  EXPECT_TRUE(Fails(run, kInvalid, {"hidden_state", "[1,4]"}));
  inputs["input"].set_lod({});
  EXPECT_TRUE(Fails(run, kInvalid, {"LoD", "[[0,5]]"}));
}

}  // namespace
}  // namespace walnut
