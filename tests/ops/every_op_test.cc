// What must hold for every operator that Walnut registers. Each needs a sample in harness/samples.cc.

#include <gmock/gmock.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>

#include "graph/builtin_ops.h"
#include "graph/op_lists.h"
#include "graph/schema.h"
#include "ops/harness/gradient_check.h"
#include "ops/harness/samples.h"
#include "ops/harness/tensors.h"
#include "ops/lookup/handle.h"
#include "support/errors.h"
#include "support/files.h"

namespace walnut {
namespace {

using test::kInvalid;
using test::Sample;

constexpr DType kAllDTypes[] = {DType::kBool,    DType::kInt8,    DType::kInt32,  DType::kInt64,
                                DType::kFloat32, DType::kFloat64, DType::kString, DType::kResource};

// Not those that other tests register.
std::vector<const OpDef*> BuiltinOps() {
  std::vector<const OpDef*> ops = AllOps();
  ops.resize(graph::BuiltinOps().size());
  return ops;
}

// Calls `check` with samples of every operator, whose sizes start at `smallest`.
void ForEachSample(int samples, int64_t smallest, const std::function<void(const OpDef&, Sample, Random&)>& check) {
  for (const OpDef* def : BuiltinOps()) {
    for (int seed = 0; seed < samples; ++seed) {
      SCOPED_TRACE(def->name + ", seed " + std::to_string(seed));
      Random random(seed, Hash(def->name));
      std::optional<Sample> sample = test::DrawSample(def->name, random, smallest);
      ASSERT_TRUE(sample) << "every operator needs a sample in tests/ops/harness/samples.cc";
      EXPECT_NO_THROW(check(*def, std::move(*sample), random));
    }
  }
}

NamedTensors CallOperator(const OpDef& def, const Sample& sample) {
  return Operator(def.name, sample.attrs)(sample.inputs);
}

// A copy of all that a call could change: its inputs, and its table's contents.
std::vector<Tensor> StateOf(const Sample& sample) {
  std::vector<Tensor> state;
  for (const Argument<Tensor>& input : sample.inputs) {
    for (const Tensor& item : input.items) state.push_back(item.Clone());
  }
  if (!sample.table) return state;
  const Table table = ops::TableOf((*sample.table)().at("table_handle"));
  if (table.initialized()) state.insert(state.end(), {table.Export().keys, table.Export().values});
  return state;
}

testing::AssertionResult IsRefusedWithoutEffect(const OpDef& def, const Sample& sample) {
  const std::vector<Tensor> before = StateOf(sample);
  testing::AssertionResult result = test::Fails([&] { CallOperator(def, sample); }, kInvalid, {def.name});
  const std::vector<Tensor> after = StateOf(sample);
  if (after.size() != before.size()) return testing::AssertionFailure() << "the table was initialised";
  for (size_t index = 0; result && index < before.size(); ++index)
    result = test::Identical(after[index], before[index]);
  return result;
}

// The sample with another tensor for the input at `position`, or for the first of its list.
Sample With(Sample sample, size_t position, Tensor tensor) {
  sample.inputs[position].items[0] = std::move(tensor);
  return sample;
}

// The tensor's first elements, and zeros after them. It keeps its LoD if it keeps its rows.
Tensor Resized(const Tensor& tensor, const Shape& shape) {
  Tensor resized(tensor.dtype(), shape);
  if (IsPlain(tensor.dtype())) std::memcpy(resized.data(), tensor.data(), std::min(tensor.bytes(), resized.bytes()));
  if (!tensor.lod().empty() && shape.rank() > 0 && shape[0] == tensor.shape()[0]) resized.set_lod(tensor.lod());
  return resized;
}

const InputDef& InputNamed(const OpDef& def, std::string_view name) { return def.inputs[graph::InputIndex(def, name)]; }

// Whether the input is the sample's only one of the type T, so that this dtype would simply pick another kernel.
bool PicksAnotherKernel(const OpDef& def, const Sample& sample, size_t position, DType dtype) {
  const auto is_t = [&](const Argument<Tensor>& input) { return InputNamed(def, input.name).type.is_kernel_type(); };
  return is_t(sample.inputs[position]) && sample.inputs[position].items.size() == 1 &&
         std::ranges::count_if(sample.inputs, is_t) == 1 &&
         std::ranges::count(def.kernels, std::optional(dtype), &KernelDef::dtype) > 0;
}

TEST(EveryOp, RefusesWrongDTypes) {
  ForEachSample(4, 2, [](const OpDef& def, const Sample& sample, Random&) {
    for (size_t position = 0; position < sample.inputs.size(); ++position) {
      const Tensor& good = sample.inputs[position].items[0];
      for (const DType dtype : kAllDTypes) {
        if (dtype == good.dtype() || PicksAnotherKernel(def, sample, position, dtype)) continue;
        EXPECT_TRUE(IsRefusedWithoutEffect(def, With(sample, position, Tensor(dtype, good.shape()))))
            << sample.inputs[position].name << " as " << Name(dtype);
      }
    }
    CallOperator(def, sample);
  });
}

TEST(EveryOp, RefusesWrongRanksAndSizes) {
  ForEachSample(8, 2, [](const OpDef& def, const Sample& sample, Random&) {
    for (size_t position = 0; position < sample.inputs.size(); ++position) {
      const auto& [name, items] = sample.inputs[position];
      if (sample.free.contains(name)) continue;
      const Shape& shape = items[0].shape();
      std::vector<Shape> wrong = {Concat(shape, {7}), Concat({1, 1, 1}, shape)};
      if (shape.rank() > 0) wrong.push_back(shape.Slice(0, shape.rank() - 1));
      for (int64_t axis = 0; axis < shape.rank(); ++axis) {
        const auto with_size = [&](int64_t size) {
          return Concat(Concat(shape.Slice(0, axis), {size}), shape.Slice(axis + 1));
        };
        if (sample.free.contains(name + ':' + std::to_string(axis))) {
          CallOperator(def, With(sample, position, Resized(items[0], with_size(shape[axis] + 1))));
          continue;
        }
        wrong.push_back(with_size(shape[axis] + 1));
        if (shape[axis] > 0) wrong.push_back(with_size(0));
      }
      for (const Shape& bad : wrong) {
        if (sample.free.contains(name + ':' + bad.ToString())) continue;
        EXPECT_TRUE(IsRefusedWithoutEffect(def, With(sample, position, Resized(items[0], bad))))
            << name << " as " << bad << " and not " << shape;
      }
    }
  });
}

TEST(EveryOp, RefusesIndicesOutOfRange) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  ForEachSample(6, 2, [](const OpDef& def, const Sample& sample, Random&) {
    for (size_t position = 0; position < sample.inputs.size(); ++position) {
      const auto& [name, items] = sample.inputs[position];
      for (int64_t element = 0; sample.indices.contains(name) && element < items[0].size(); ++element) {
        for (const int64_t index : {int64_t{-1}, -kMost - 1, kMost, kMost / 2 + 1}) {
          Tensor indices = items[0].Clone();
          indices.Flat<int64_t>()[element] = index;
          EXPECT_TRUE(IsRefusedWithoutEffect(def, With(sample, position, indices))) << name << " with " << index;
        }
      }
    }
  });
}

TEST(EveryOp, RefusesMissingAndUnknownArguments) {
  ForEachSample(2, 2, [](const OpDef& def, const Sample& sample, Random&) {
    for (size_t position = 0; position < sample.inputs.size(); ++position) {
      Sample lacking = sample;
      lacking.inputs[position].items.clear();
      if (InputNamed(def, sample.inputs[position].name).arity == Arity::kOptional) continue;
      EXPECT_TRUE(IsRefusedWithoutEffect(def, lacking)) << "without " << sample.inputs[position].name;
    }
    Sample extra = sample;
    extra.inputs.emplace_back("stranger", Tensor());
    EXPECT_TRUE(IsRefusedWithoutEffect(def, extra));
    extra = sample;
    extra.attrs["stranger"] = true;
    EXPECT_TRUE(IsRefusedWithoutEffect(def, extra));
    for (const AttrDef& attr : def.attrs) {
      Sample mistyped = sample;
      mistyped.attrs[attr.name] = attr.type == AttrType::kShape ? AttrValue(true) : AttrValue(Shape());
      EXPECT_TRUE(IsRefusedWithoutEffect(def, mistyped)) << attr.name;
    }
  });
}

// The tensor as a value of which the graph knows all, or if `vague`, a random part.
Value Disguised(Graph& graph, const Tensor& tensor, bool vague, Random& random, std::vector<Feed>& feeds) {
  if (!vague || random.Below(4) == 0) return graph.Constant(tensor);
  std::vector<int64_t> sizes;
  for (const int64_t size : tensor.shape().sizes()) sizes.push_back(random.Below(2) == 0 ? size : kUnknown);
  feeds.push_back({graph.Input("", tensor.dtype(), random.Below(4) == 0 ? Shape::Unknown() : Shape(sizes)), tensor});
  return feeds.back().input;
}

// The outputs' shapes from a run of the sample in a graph, each checked against what the graph inferred.
std::vector<Shape> ShapesInAGraph(const OpDef& def, const Sample& sample, bool vague, Random& random) {
  Graph graph;
  std::vector<Feed> feeds;
  std::vector<Argument<Value>> arguments;
  for (const auto& [name, items] : sample.inputs) {
    std::vector<Value> values;
    values.reserve(items.size());
    for (const Tensor& item : items) {
      values.push_back(InputNamed(def, name).updated ? graph.Variable("", item)
                                                     : Disguised(graph, item, vague, random, feeds));
    }
    arguments.emplace_back(name, values);
  }
  const Node node = graph.Apply(def.name, arguments, sample.attrs);
  std::vector<Value> outputs;
  for (const OutputDef& output : def.outputs) {
    const bool exists = std::ranges::count(arguments, output.paired_with, &Argument<Value>::name) > 0;
    if (output.paired_with.empty() || exists) outputs.push_back(node[output.name]);
  }
  std::vector<Shape> shapes;
  for (const Tensor& result : graph.Run(feeds, outputs, {node})) {
    const Value output = outputs[shapes.size()];
    EXPECT_EQ(result.dtype(), output.dtype());
    EXPECT_TRUE(vague || sample.has_open_shapes ? MayEqual(result.shape(), output.shape())
                                                : result.shape() == output.shape())
        << output.name() << " is " << result.shape() << ", inferred " << output.shape();
    shapes.push_back(result.shape());
  }
  return shapes;
}

TEST(EveryOp, InfersTheShapesThatItMakes) {
  ForEachSample(40, 0, [](const OpDef& def, const Sample& sample, Random& random) {
    EXPECT_EQ(ShapesInAGraph(def, sample, /*vague=*/true, random), ShapesInAGraph(def, sample, false, random));
  });
}

// Empty if `call` succeeds.
std::optional<ErrorCode> FailureOf(const OpDef& def, const std::function<void()>& call) {
  try {
    call();
    return std::nullopt;
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr(def.name));
    return error.code();
  }
}

TEST(EveryOp, TakesOrRefusesRandomShapesAlikeInAGraphAndAlone) {
  ForEachSample(40, 0, [](const OpDef& def, Sample sample, Random& random) {
    for (Argument<Tensor>& input : sample.inputs) {
      if (!IsPlain(input.items[0].dtype()) || random.Below(std::ssize(sample.inputs)) > 0) continue;
      std::vector<int64_t> sizes(random.Below(2) == 0 ? input.items[0].rank() : random.Below(5));
      for (int64_t& size : sizes) size = random.Below(4);
      input.items[0] = Resized(input.items[0], Shape(sizes));
    }
    EXPECT_EQ(FailureOf(def, [&] { ShapesInAGraph(def, sample, /*vague=*/true, random); }),
              FailureOf(def, [&] { CallOperator(def, sample); }));
  });
}

TEST(EveryOp, HasAGradientThatMatchesFiniteDifferences) {
  std::set<const OpDef*> checked;
  ForEachSample(8, 0, [&](const OpDef& def, const Sample& sample, Random&) {
    if (!def.gradient || !sample.has_gradient) return;
    std::vector<Tensor> inputs;
    for (const auto& [name, items] : sample.inputs) inputs.insert(inputs.end(), items.begin(), items.end());
    const auto apply = [&](Graph& graph, const std::vector<Value>& values) {
      std::vector<Argument<Value>> arguments;
      auto next = values.begin();
      for (const auto& [name, items] : sample.inputs) {
        arguments.emplace_back(name, std::vector(next, next + std::ssize(items)));
        next += std::ssize(items);
      }
      return graph.Apply(def.name, arguments, sample.attrs);
    };
    for (const auto& [output, tensor] : CallOperator(def, sample)) {
      const OutputDef& defined = def.outputs[graph::OutputIndex(def, output)];
      if (!IsFloat(tensor.dtype()) || !defined.differentiable) continue;
      const auto build = [&](Graph& graph, const std::vector<Value>& values) {
        return apply(graph, values)[defined.name];
      };
      EXPECT_TRUE(test::GradientsMatch(build, inputs));
      if (tensor.size() > 0) checked.insert(&def);
    }
  });
  checked.insert(&FindOp("EmbeddingLookup"));  // Its source is a table. tests/python/test_embeddings.py checks it.
  for (const OpDef* def : BuiltinOps()) EXPECT_TRUE(!def->gradient || checked.contains(def)) << def->name;
}

TEST(EveryOp, IsDocumented) {
  for (const OpDef* def : BuiltinOps()) {
    SCOPED_TRACE(def->name);
    EXPECT_THAT(def->doc, testing::EndsWith("."));
    for (const InputDef& input : def->inputs) EXPECT_THAT(input.doc, testing::EndsWith(".")) << input.name;
    for (const OutputDef& output : def->outputs) EXPECT_THAT(output.doc, testing::EndsWith(".")) << output.name;
    for (const AttrDef& attr : def->attrs) EXPECT_THAT(attr.doc, testing::EndsWith(".")) << attr.name;
  }
}

TEST(EveryOp, IsInTheReferencePage) {
  constexpr const char* kPage = "docs/operators-reference.md";
  const std::string wanted = graph::OpsReference(BuiltinOps());
  if (std::getenv("WALNUT_UPDATE_DOCS") != nullptr) std::ofstream(kPage) << wanted;
  EXPECT_TRUE(test::Contents(kPage) == wanted)
      << kPage << " is stale. To regenerate it, run from the root of the checkout:\n"
      << "  WALNUT_UPDATE_DOCS=1 build/bin/ops_test --gtest_filter=EveryOp.IsInTheReferencePage";
}

}  // namespace
}  // namespace walnut
