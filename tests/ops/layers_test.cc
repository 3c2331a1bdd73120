// fc and RnnSequence, the layers that a network is trained through.

#include <gtest/gtest.h>

#include <array>

#include "ops/fc/onednn.h"
#include "ops/harness/gradient_check.h"
#include "ops/harness/tensors.h"
#include "support/errors.h"
#include "support/every_target.h"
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

TEST_P(Layers, ASequenceEqualsSteppingEventByEventToTheBit) {
  for (const auto& [count, units] : {std::pair(47, 19), {2, 259}, {0, 3}}) {
    const NamedTensors inputs = RandomSequences(MixedLengths(count), units);
    const auto matrix = [&](const char* name) { return inputs.at(name).Matrix<float>(); };
    const RnnCell cell({matrix("input_weights"), matrix("aux_input_weights"), matrix("recurrent_weights"),
                        inputs.at("bias").Flat<float>()},
                       Activation::kTanh);
    const std::vector<int64_t>& offsets = inputs.at("input").lod()[0];
    Tensor states = inputs.at("hidden_state").Clone();
    Tensor want(DType::kFloat32, {offsets.back(), units});
    for (int64_t s = 0; s < count; ++s) {
      for (int64_t row = offsets[s]; row < offsets[s + 1]; ++row) {
        cell.Step(matrix("input").Row(row), matrix("aux_input").Row(row), states.Matrix<float>().Row(s),
                  want.Matrix<float>().Row(row));
      }
    }
    const Tensor got = Operator("RnnSequence", Tanh())(Arguments(inputs)).at("output");
    EXPECT_TRUE(Identical(got, want));
    EXPECT_EQ(got.lod(), inputs.at("input").lod());
  }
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
