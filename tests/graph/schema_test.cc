// Definitions, the registry and Operator, through operators that are registered from outside the library.

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "graph/op_lists.h"
#include "support/errors.h"
#include "walnut/op_docs.h"
#include "walnut/operator.h"

namespace walnut {
namespace {

using test::Fails;
using test::kInvalid;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

// A kernel that reports which one it is, and the attributes that it saw.
KernelDef Reporter(std::optional<DType> dtype, const std::string& label, const std::string& chosen_by = "") {
  const auto run = [label](KernelContext& ctx) {
    ctx.OutputFlat<std::string>("report")[0] = label + ' ' + ToString(ctx.Attr<double>("rate")) + ' ' +
                                               ctx.Attr<std::string>("mode") + ' ' + ToString(ctx.Attr<DType>("Tid"));
    if (ctx.Wants("extra")) ctx.OutputFlat<int64_t>("extra")[0] = ctx.Count("parts");
    if (ctx.Has("bias")) ctx.SetOutput("echo", ctx.Input("bias"));
  };
  return {dtype, run, chosen_by.empty() ? "" : "Turbo", chosen_by};
}

OpDef ProbeOp(std::string name) {
  return {.name = std::move(name),
          .doc = "Uses every part of a definition. It computes nothing.",
          .inputs = {{"parts", "Some | tensors.", {}, Arity::kList},
                     {"bias", "A vector.", {}, Arity::kOptional},
                     {"id", "A number.", TypeAttr("Tid")}},
          .outputs = {{"report", "Words.", DType::kString},
                      {.name = "extra", .doc = "A count.", .type = DType::kInt64, .optional = true},
                      {.name = "echo", .doc = "The bias.", .paired_with = "bias", .lod_from = "bias"}},
          .attrs = {{"rate", "A rate.", AttrType::kFloat, 0.5, 0},
                    {.name = "mode", .doc = "A mode.", .type = AttrType::kString, .allowed = {"up", "down"}},
                    {"turbo", "A switch.", AttrType::kBool, false},
                    {"Tid", "A dtype.", AttrType::kDType, {}, {}, {DType::kInt32, DType::kInt64}, /*inferred=*/true}},
          .shape = [](const ShapeContext& ctx) { return OutputShapes{{}, ctx.Expect("id", {}), {kUnknown}}; },
          .kernels = {Reporter(DType::kFloat32, "single"), Reporter(DType::kFloat64, "double"),
                      Reporter(DType::kFloat32, "turbo", "turbo")}};
}

const OpDef& RegisteredProbe() {
  static const OpDef& def = RegisterOp(ProbeOp("Probe"));
  return def;
}

Operator Probe(Attrs attrs = {}) {
  attrs.emplace("mode", "up");
  return Operator(RegisteredProbe().name, attrs, "mine");
}

std::vector<Argument<Tensor>> Inputs(DType dtype = DType::kFloat32, DType id = DType::kInt32) {
  return {{"parts", {Tensor(dtype, {}), Tensor(dtype, {2})}}, {"id", Tensor(id, {})}};
}

std::string Report(const Attrs& attrs, DType dtype = DType::kFloat32) {
  return Probe(attrs)(Inputs(dtype)).at("report").Item<std::string>();
}

// An operator without inputs, whose output `out` is float32 [2].
Operator Source(const std::string& name, std::function<void(KernelContext&)> kernel) {
  return Operator(RegisterOp({.name = name,
                              .outputs = {{"out", "", DType::kFloat32}},
                              .shape = [](const ShapeContext&) { return Shape{2}; },
                              .kernels = {{kAnyDType, std::move(kernel)}}})
                      .name);
}

TEST(Registry, HoldsAnOperatorFromOutsideAndSuggestsNames) {
  const OpDef& def = RegisteredProbe();
  EXPECT_EQ(&FindOp("Probe"), &def);
  EXPECT_THAT(AllOps(), testing::Contains(&def));
  EXPECT_TRUE(Fails([] { RegisterOp(ProbeOp("MaskedMatmul")); }, kInvalid, {"MaskedMatmul", "taken"}));
  EXPECT_TRUE(Fails([] { FindOp("masked_matmul"); }, ErrorCode::kNotFound, {"did you mean MaskedMatmul?"}));
  EXPECT_TRUE(Fails([] { Operator(""); }, ErrorCode::kNotFound, {"walnut ops"}));
}

TEST(Registry, RefusesADefinitionThatContradictsItself) {
  const std::pair<void (*)(OpDef&), const char*> faults[] = {
      {[](OpDef& def) { def.name.clear(); }, "needs a name"},
      {[](OpDef& def) { def.kernels.clear(); }, "needs a kernel"},
      {[](OpDef& def) { def.kernels[0].run = nullptr; }, "no function"},
      {[](OpDef& def) { def.kernels[2].chosen_by = "rate"; }, "rate must be a bool"},
      {[](OpDef& def) { def.inputs[1].name = "parts"; }, "name of its own"},
      {[](OpDef& def) { def.inputs[0].updated = true; }, "stateful"},
      {[](OpDef& def) { def.inputs[2].type = TypeAttr("mode"); }, "mode must be a dtype"},
      {[](OpDef& def) { def.inputs[2].arity = Arity::kOptional; }, "Tid is inferred"},
      {[](OpDef& def) { def.inputs[0].type = DType::kFloat32; }, "dtype of the output echo"},
      {[](OpDef& def) { def.outputs[0].shares = "nothing"; }, "no input \"nothing\""},
      {[](OpDef& def) { def.attrs[0].default_value = -1.0; }, "at least 0"},
      {[](OpDef& def) { def.attrs[1].minimum = 0; }, "not a number"},
      {[](OpDef& def) { def.attrs[1].allowed = {true}; }, "allows true"},
  };
  for (const auto& [spoil, phrase] : faults) {
    OpDef def = ProbeOp("Spoilt");
    spoil(def);
    EXPECT_TRUE(Fails([&] { RegisterOp(def); }, kInvalid, {phrase}));
  }
  EXPECT_TRUE(Fails([] { FindOp("Spoilt"); }, ErrorCode::kNotFound));
}

TEST(Operator, FillsInConvertsAndChecksAttributes) {
  EXPECT_EQ(Report({}), "single 0.5 up int32");
  EXPECT_EQ(Report({{"rate", 2}, {"mode", "down"}, {"Tid", "int32"}}), "single 2 down int32");
  EXPECT_TRUE(Fails([] { Operator("Probe"); }, kInvalid, {"Probe: the attribute mode is required"}));
  EXPECT_TRUE(Fails([] { Probe({{"rate", -1}}); }, kInvalid, {"Probe \"mine\": ", "at least 0, got -1"}));
  EXPECT_TRUE(Fails([] { Probe({{"rate", NAN}}); }, kInvalid, {"got nan"}));
  EXPECT_TRUE(Fails([] { Probe({{"turbo", 1}}); }, kInvalid, {"of type bool, got 1"}));
  EXPECT_TRUE(Fails([] { Probe({{"mode", "left"}}); }, kInvalid, {"one of \"up\", \"down\", got \"left\""}));
  EXPECT_TRUE(Fails([] { Probe({{"rat", 1}}); }, kInvalid, {"the attributes are: rate, mode"}));
  EXPECT_TRUE(Fails([] { Report({{"Tid", DType::kInt64}}); }, kInvalid, {"id to be int64, as Tid says, got int32"}));
  EXPECT_TRUE(Fails([] { Probe()(Inputs(DType::kFloat32, DType::kBool)); }, kInvalid, {"int32, int64, got bool"}));
}

TEST(Operator, PicksItsKernelByDTypeAndLibrary) {
  EXPECT_THAT(Report({}, DType::kFloat64), HasSubstr("double"));
  EXPECT_THAT(Report({{"turbo", true}}), HasSubstr("turbo"));
  EXPECT_THAT(Report({{"turbo", true}}, DType::kFloat64), HasSubstr("double"));
  EXPECT_TRUE(Fails([] { Report({}, DType::kInt8); }, kInvalid, {"parts to be float32 or float64, got int8"}));
}

TEST(Operator, ChecksItsInputs) {
  const auto with = [](const Argument<Tensor>& extra) {
    std::vector<Argument<Tensor>> inputs = Inputs();
    inputs.push_back(extra);
    Probe()(inputs);
  };
  EXPECT_TRUE(
      Fails([&] { with({"bias", Tensor(DType::kFloat64, {1})}); }, kInvalid, {"float32 like parts, got float64"}));
  EXPECT_TRUE(Fails([&] { with({"bias", {Tensor(), Tensor()}}); }, kInvalid, {"one tensor for bias, got a list of 2"}));
  EXPECT_TRUE(Fails([&] { with(Inputs()[1]); }, kInvalid, {"id is given twice"}));
  EXPECT_TRUE(Fails([] { Probe()({Inputs()[0], {"id", Tensor(DType::kInt32, {3})}}); }, kInvalid, {"[], got [3]"}));
}

TEST(Operator, MakesTheOutputsThatAreWanted) {
  std::vector<Argument<Tensor>> inputs = Inputs();
  EXPECT_THAT(Probe()(inputs), ElementsAre(Key("extra"), Key("report")));
  EXPECT_EQ(Probe()(inputs).at("extra").Item<int64_t>(), 2);
  EXPECT_THAT(Probe()(inputs, {"report"}), ElementsAre(Key("report")));
  EXPECT_TRUE(Fails([&] { Probe()(inputs, {"extra"}); }, kInvalid, {"report is not optional"}));
  EXPECT_TRUE(Fails([&] { Probe()(inputs, {"report", "echo"}); }, kInvalid, {"exactly when bias is given"}));

  Tensor bias = Tensor::Vector<float>({1, 2});
  bias.set_lod({{0, 0, 2}});
  inputs.emplace_back("bias", bias);
  EXPECT_TRUE(Fails([&] { Probe()(inputs, {"report"}); }, kInvalid, {"exactly when bias is given"}));
  const Tensor echo = Probe()(inputs).at("echo");
  EXPECT_THAT(echo.Flat<float>(), ElementsAre(1, 2));
  EXPECT_EQ(echo.lod(), bias.lod());
  EXPECT_FALSE(echo.SharesStorageWith(bias)) << "the definition does not say that it shares";
}

TEST(Operator, HoldsAKernelToItsDefinition) {
  EXPECT_TRUE(
      Fails([] { Source("Idle", [](KernelContext&) {})(); }, kInvalid, {"Idle: ", "did not set the output out"}));
  EXPECT_TRUE(Fails([] { Source("Long", [](KernelContext& ctx) { ctx.Output("out", {3}); })(); }, kInvalid,
                    {"float32 [2], got float32 [3]"}));
  EXPECT_TRUE(Fails([] { Source("Greedy", [](KernelContext&) { throw std::bad_alloc(); })(); },
                    ErrorCode::kResourceExhausted, {"Greedy"}));
}

TEST(Operator, CopiesAndThreadsShareOneState) {
  const Operator counter = Source("Counter", [](KernelContext& ctx) {
    ctx.OutputFlat<float>("out")[0] = static_cast<float>(++ctx.State<std::atomic<int>>([] { return 0; }));
  });
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int thread = 0; thread < 3; ++thread) threads.emplace_back([counter] { counter(); });
  threads.clear();
  EXPECT_EQ(counter().at("out").Flat<float>()[0], 4);
  EXPECT_EQ(Operator("Counter")().at("out").Flat<float>()[0], 1);
}

TEST(Operator, ReusesTheMemoryOfDroppedOutputsAlone) {
  const Operator counter =
      Source("Numbered", [calls = 0.0F](KernelContext& ctx) mutable { ctx.OutputFlat<float>("out")[0] = ++calls; });
  const Tensor held = counter().at("out");
  const void* dropped = counter().at("out").data();
  const Tensor ballast(DType::kFloat32, {2});  // Would take the place of a freed buffer.
  EXPECT_EQ(counter().at("out").data(), dropped);
  EXPECT_EQ(held.Flat<float>()[0], 1);
}

TEST(OpDocs, SayAllThatTheDefinitionDoes) {
  const OpDef& def = RegisteredProbe();
  EXPECT_EQ(graph::ListOps({&def}), "Probe  Uses every part of a definition.\n");
  for (const char* phrase : {"parts (list of T)", "bias (T, optional)", "rate (float, at least 0)", "Default: 0.5.",
                             R"(One of "up", "down". Required.)", "Inferred if left out.", "Takes the LoD of bias.",
                             "T is float32 or float64. turbo selects the Turbo kernel for float32."}) {
    EXPECT_THAT(DescribeOp(def), HasSubstr(phrase));
  }
  EXPECT_THAT(graph::OpsReference({&def}), HasSubstr("| `parts` | list of T | Some \\| tensors. |\n"));
}

}  // namespace
}  // namespace walnut
