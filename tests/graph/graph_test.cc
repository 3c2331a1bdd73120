#include "walnut/graph.h"

#include <gmock/gmock.h>

#include <set>

#include "support/errors.h"
#include "walnut/op_def.h"
#include "walnut/training.h"

namespace walnut {
namespace {

using test::Fails;
using test::kInvalid;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr DType kFloat = DType::kFloat32;

Tensor Floats(std::initializer_list<float> elements) { return Tensor::Vector(elements); }

class GraphTest : public testing::Test {
 protected:
  GraphTest() { visits.clear(); }

  // Copies `x`, and notes its name in `visits`; with a "+" if its optional output is wanted too.
  Node Spy(Value x, const std::string& name = "") {
    static const OpDef& def =
        RegisterOp({.name = "Spy",
                    .inputs = {{"x"}},
                    .outputs = {{"y"}, {.name = "extra", .optional = true}},
                    .shape = [](const ShapeContext& ctx) { return OutputShapes{ctx.Input("x"), ctx.Input("x")}; },
                    .kernels = {{kFloat, [](KernelContext& ctx) {
                                   visits.push_back(ctx.node_name() + (ctx.Wants("extra") ? "+" : ""));
                                   std::ranges::copy(ctx.InputFlat<float>("x"), ctx.OutputFlat<float>("y").begin());
                                   if (ctx.Wants("extra")) ctx.SetOutput("extra", ctx.Input("x"));
                                   addresses.insert(ctx.Output("y").data());
                                 }}}});
    return graph.Apply(def.name, {{"x", x}}, {}, name);
  }

  std::vector<float> Fetch(Value value, const std::vector<Feed>& feeds = {}, const std::vector<Node>& targets = {}) {
    const Tensor result = graph.Run(feeds, {value}, targets)[0];
    return {result.Flat<float>().begin(), result.Flat<float>().end()};
  }

  static inline std::vector<std::string> visits;
  static inline std::set<const void*> addresses;  // Of the spies' outputs.

  Graph graph;
  const Value x = graph.Input("x", kFloat, {kUnknown});
};

TEST_F(GraphTest, InfersShapesAsItIsBuilt) {
  const Value wide = graph.Input("wide", kFloat, {kUnknown, 4});
  EXPECT_EQ((wide + graph.Input("tall", kFloat, {3, kUnknown})).shape(), (Shape{3, 4}));
  EXPECT_EQ((graph.Input("any", kFloat) * wide).shape(), Shape::Unknown());
  const Value narrow = graph.Input("narrow", kFloat, {3});
  const std::string before = graph.ToDot();
  EXPECT_TRUE(Fails([&] { wide + narrow; }, kInvalid, {"Add \"Add_1\": expected x and y", "got [?,4] and [3]"}));
  EXPECT_TRUE(Fails([&] { graph.Apply("Plus"); }, ErrorCode::kNotFound));
  EXPECT_EQ(graph.ToDot(), before);
}

TEST_F(GraphTest, InfersWhatATableExportsFromItsCreator) {
  const Attrs types = {{"key_dtype", "int64"}, {"value_dtype", "float32"}};
  const auto exported_keys = [&](Value handle) {
    return graph
        .Apply("LookupTableExportV2", {{"table_handle", handle}}, {{"Tkeys", "int64"}, {"Tvalues", "float32"}})["keys"]
        .shape();
  };
  const Value empty_key = graph.Constant(Tensor(DType::kInt64, {3}));
  EXPECT_EQ(exported_keys(graph.Apply("HashTableV2", {}, types)), Shape{kUnknown});
  EXPECT_EQ(exported_keys(graph.Apply("MutableDenseHashTableV2", {{"empty_key", empty_key}}, types)),
            (Shape{kUnknown, 3}));
  EXPECT_EQ(exported_keys(graph.Input("handle", DType::kResource)), Shape::Unknown());
}

TEST_F(GraphTest, NamesDiffer) {
  graph.Input("Add_1", kFloat);
  EXPECT_EQ((x + x).name(), "Add");
  EXPECT_EQ((x + x).name(), "Add_2");
  EXPECT_EQ(Spy(x, "spy")["extra"].name(), "spy:extra");
  EXPECT_TRUE(Fails([&] { graph.Variable("x", Tensor()); }, kInvalid, {"already has a node named \"x\""}));
  EXPECT_TRUE(Fails([&] { Spy(x)["z"]; }, kInvalid, {"the outputs are: y, extra"}));
  EXPECT_TRUE(Fails([&] { Sum(Spy(x)); }, kInvalid, {"Spy has 2 outputs"}));
}

TEST_F(GraphTest, ChecksFeedsBeforeAnythingRuns) {
  const Node first = Spy(graph.Constant(Tensor()));
  const Value y = x + x;
  const auto refuses = [&](const std::vector<Feed>& feeds, std::string_view phrase) {
    return Fails([&] { graph.Run(feeds, {y}, {first}); }, kInvalid, {phrase});
  };
  EXPECT_TRUE(refuses({}, "needs a feed for the input \"x\""));
  EXPECT_TRUE(refuses({{x, Tensor::Scalar(1.0F)}}, "to be float32 [?], got float32 []"));
  EXPECT_TRUE(refuses({{x, Tensor::Vector({1.0})}}, "got float64 [1]"));
  EXPECT_TRUE(refuses({{x, Tensor()}, {x, Tensor()}}, "fed twice"));
  EXPECT_TRUE(refuses({{y, Tensor()}}, "cannot feed \"Add\""));
  EXPECT_THAT(visits, ElementsAre());
  EXPECT_THAT(Fetch(y, {{x, Floats({1, 2})}}), ElementsAre(2, 4));
  EXPECT_TRUE(refuses({}, "needs a feed"));
}

TEST_F(GraphTest, RefusesAnotherGraphsValuesAndSurvivesAMove) {
  Graph other;
  const Value foreign = other.Variable("w", Floats({1}));
  const Node update = Assign(foreign, foreign + foreign);
  EXPECT_TRUE(Fails([&] { x + foreign; }, kInvalid, {"another graph"}));
  EXPECT_TRUE(Fails([&] { graph.Run({}, {foreign}); }, kInvalid, {"another graph"}));
  EXPECT_TRUE(Fails([&] { graph.Run({}, {}, {update}); }, kInvalid, {"another graph"}));
  EXPECT_TRUE(Fails([&] { Gradients(x, {foreign}); }, kInvalid, {"another graph"}));
  graph = std::move(other);
  EXPECT_THAT(Fetch(foreign * foreign, {}, {update}), ElementsAre(4));
}

TEST_F(GraphTest, RunsOnlyWhatIsNeededAndThatOnce) {
  const Node shared = Spy(x, "shared");
  Spy(graph.Input("unfed", kFloat), "unused");
  const Value left = Spy(shared["y"], "left")["y"];
  const Value right = Spy(shared["extra"], "right")["y"];
  graph.Run({{x, Floats({1})}}, {left});
  EXPECT_THAT(visits, ElementsAre("shared", "left"));
  visits.clear();
  EXPECT_THAT(graph.Run({{x, Floats({1})}}, {right, left, left, x}), testing::SizeIs(4));
  EXPECT_THAT(visits, ElementsAre("shared+", "left", "right"));
}

TEST_F(GraphTest, StatefulOperatorsKeepTheOrderInWhichTheyWereAdded) {
  const Value table = graph.Apply("MutableHashTable", {}, {{"key_dtype", "int64"}, {"value_dtype", "float32"}});
  const Value key = graph.Constant(Tensor::Vector<int64_t>({7}));
  const Value w = graph.Variable("w", Floats({1}));
  const auto insert = [&] {
    return graph.Apply("LookupTableInsert", {{"table_handle", table}, {"keys", key}, {"values", w}});
  };
  const auto find = [&]() -> Value {
    return graph.Apply("LookupTableFind",
                       {{"table_handle", table}, {"keys", key}, {"default_value", graph.Constant(Floats({-1}))}});
  };
  const Value early = find();
  const Node first = insert();
  const Node update = Assign(w, w + w);
  const Value middle = find();
  const Node second = insert();
  const Value late = find();
  std::vector<float> found;
  for (const Tensor& result : graph.Run({}, {late, early, middle}, {second, update, first})) {
    found.push_back(result.Item<float>());
  }
  EXPECT_THAT(found, ElementsAre(2, -1, 1));
}

TEST_F(GraphTest, AFailedRunStopsThereAndTheNextOneWorks) {
  const Value w = graph.Variable("w", Floats({1}));
  const std::vector<Node> steps = {Assign(w, w + w), Assign(w, x), Assign(w, w + w)};
  EXPECT_TRUE(Fails([&] { graph.Run({{x, Floats({5, 5})}}, {}, steps); }, kInvalid, {"Assign_1", "[1], got [2]"}));
  EXPECT_THAT(Fetch(w), ElementsAre(2));
  EXPECT_THAT(Fetch(w, {{x, Floats({5})}}, steps), ElementsAre(10));
}

TEST_F(GraphTest, ReusesBuffersWithinAndBetweenRuns) {
  Value last = x;
  for (int link = 0; link < 10; ++link) last = Spy(last)["y"];
  addresses.clear();
  Tensor result;
  std::vector<Tensor> ballast;  // Would take the place of a freed buffer.
  for (int run = 0; run < 100; ++run) {
    result = graph.Run({{x, Tensor(kFloat, {1024 - run})}}, {last})[0];
    ballast.emplace_back(kFloat, Shape{1024});
  }
  EXPECT_THAT(addresses, testing::SizeIs(3)) << "two that take turns, and the result that is still held";
}

TEST_F(GraphTest, NoRunChangesATensorThatTheCallerHolds) {
  Tensor initial = Floats({0});
  const Value w = graph.Variable("w", initial);
  const Value one = graph.Constant(Floats({1}));
  const Value alias = Spy(w)["extra"];
  const Value next = x + one;
  const Node update = Assign(w, next * one);
  std::vector<std::vector<Tensor>> held = {{initial, initial, initial}};
  for (int run = 1; run < 100; ++run) {
    held.push_back(graph.Run({{x, held.back()[0]}}, {next, w, alias, one}, {update}));
    held.back()[3].Flat<float>()[0] = -1;
  }
  for (int run = 0; run < 100; ++run) {
    EXPECT_EQ(held[run][0].Item<float>(), run);
    EXPECT_EQ(held[run][1].Item<float>(), run);
    EXPECT_EQ(held[run][2].Item<float>(), std::max(run - 1, 0));
  }
}

TEST_F(GraphTest, TakesMoreKindsOfRunThanItKeepsPlansFor) {
  std::vector<Value> sums = {x};
  for (int count = 0; count < 70; ++count) sums.push_back(sums.back() + x);
  for (int run = 0; run < 140; ++run) EXPECT_THAT(Fetch(sums[run % 70], {{x, Floats({1})}}), ElementsAre(run % 70 + 1));
}

TEST_F(GraphTest, GradientsReachIntermediateAndUnusedSources) {
  const Value square = x * x;
  const Value unused = graph.Variable("unused", Floats({1, 1}));
  const std::vector<Gradient> gradients = Gradients(square * square, {x, square, unused});
  EXPECT_THAT(Fetch(gradients[0].values, {{x, Floats({2})}}), ElementsAre(32));
  EXPECT_THAT(Fetch(gradients[1].values, {{x, Floats({2})}}), ElementsAre(8));
  EXPECT_THAT(Fetch(gradients[2].values), ElementsAre(0, 0));
}

TEST_F(GraphTest, AMissingGradientMattersOnlyOnThePathAndAddsNothing) {
  const Value w = graph.Variable("w", Floats({3}));
  const Value loss = Spy(x, "opaque")["y"] * w;
  const Value count = graph.Input("count", DType::kInt64);
  const std::string before = graph.ToDot();
  EXPECT_TRUE(Fails([&] { Gradients(loss, {w, x}); }, ErrorCode::kUnimplemented, {"Spy \"opaque\"", "no gradient"}));
  EXPECT_TRUE(Fails([&] { Gradients(loss, {count}); }, kInvalid, {"\"count\" to be float32 or float64"}));
  EXPECT_EQ(graph.ToDot(), before);
  EXPECT_THAT(Fetch(Gradients(loss, {w})[0].values, {{x, Floats({5})}}), ElementsAre(5));
}

TEST_F(GraphTest, PrintsAsDot) {
  Assign(graph.Variable("w", Floats({1})), Spy(x, "spy")["y"]);
  const std::string dot = graph.ToDot();
  EXPECT_THAT(dot, testing::StartsWith("digraph {\n  n0 [label=\"x\", shape=ellipse];\n"));
  EXPECT_THAT(dot, HasSubstr(R"([label="spy\nSpy", shape=box];)"));
  EXPECT_THAT(dot, HasSubstr(R"( -> n3 [label="y to value\nfloat32 [?]"];)"));
}

TEST(Dot, NamesStayText) {
  const std::pair<std::string, std::string> labels[] = {
      {R"("]; a -> b; //)", R"(\"]; a -> b; //)"},
      {R"(ends\)", R"(ends\\)"},
      {R"(\N\")", R"(\\N\\\")"},
      {"<b>&lt;", "<b>&amp;lt;"},
      {std::string("a\n\0\x1b", 4), R"(a\\n\\x00\\x1b)"},
      {"n\xffo\xc3", R"(n\\xffo\\xc3)"},
      {"noyer é 胡桃", "noyer é 胡桃"},
      {std::string(79, 'a') + R"(\"tail)", std::string(79, 'a') + R"(\\...)"},
  };
  for (const auto& [name, label] : labels) {
    Graph graph;
    graph.Input(name, kFloat);
    EXPECT_EQ(graph.ToDot(), "digraph {\n  n0 [label=\"" + label + "\", shape=ellipse];\n}\n");
  }
}

}  // namespace
}  // namespace walnut
