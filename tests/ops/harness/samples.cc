#include "ops/harness/samples.h"

#include <map>
#include <numeric>

#include "ops/fc/onednn.h"
#include "ops/harness/tensors.h"
#include "support/files.h"
#include "walnut/table.h"

namespace walnut::test {
namespace {

constexpr DType kInt = DType::kInt64;

class Draw {
 public:
  Draw(Random& random, int64_t smallest, bool is_v2) : random_(random), smallest_(smallest), is_v2_(is_v2) {}

  bool is_v2() const { return is_v2_; }
  bool Flag() { return random_.Below(2) == 1; }
  int64_t Size(int64_t at_least = 0) { return std::max(at_least, smallest_ + random_.Below(5 - smallest_)); }
  Tensor Of(DType dtype, const Shape& shape) { return RandomTensor(dtype, shape, random_); }
  Tensor Real(const Shape& shape) { return Of(real_, shape); }  // float32 or float64, alike within a sample.

  Shape AnyShape() {
    std::vector<int64_t> sizes(random_.Below(3));
    for (int64_t& size : sizes) size = Size();
    return Shape(sizes);
  }

  // The elements take turns to lie below each of `bounds`.
  Tensor Indices(const Shape& shape, const std::vector<int64_t>& bounds) {
    Tensor indices(kInt, shape);
    size_t position = 0;
    for (int64_t& index : indices.Flat<int64_t>()) index = random_.Below(bounds[position++ % bounds.size()]);
    return indices;
  }

 private:
  Random& random_;
  int64_t smallest_;
  bool is_v2_;
  DType real_ = Flag() ? DType::kFloat32 : DType::kFloat64;
};

Tensor Ascending(int64_t count) {
  Tensor numbers(kInt, {count});
  std::iota(numbers.Flat<int64_t>().begin(), numbers.Flat<int64_t>().end(), 0);
  return numbers;
}

Sample Partial(Draw& draw) {
  const int64_t n = draw.Size(1), m = draw.Size(1), nnz = draw.Size();
  const bool per_entry = draw.Flag(), transposed = draw.Flag();
  return {.inputs = {{"factors", draw.Of(kFloat, {m, draw.Size()})},
                     {"factor_weights", Tensor(kFloat, {per_entry ? 0 : m})},
                     {"unobserved_weights", draw.Of(kFloat, {})},
                     {"input_weights", Tensor(kFloat, {per_entry ? 0 : n})},
                     {"input_indices", draw.Indices({nnz, 2}, {transposed ? m : n, transposed ? n : m})},
                     {"input_values", draw.Of(kFloat, {nnz})},
                     {"entry_weights", Tensor(kFloat, {per_entry ? nnz : 0})},
                     {"input_block_size", Tensor::Scalar(n)},
                     {"input_is_transpose", Tensor::Scalar(transposed)}},
          .free = {"factors:1", per_entry ? "factors:0" : "input_weights:0"},
          .indices = {"input_indices", "input_block_size"}};
}

Sample Masked(Draw& draw, bool is_gradient) {
  const int64_t p = draw.Size(1), d = draw.Size(), q = draw.Size(1), nnz = draw.Size();
  const bool flip_a = draw.Flag(), flip_b = draw.Flag();
  Sample sample = {.inputs = {{"a", draw.Of(kFloat, flip_a ? Shape{d, p} : Shape{p, d})},
                              {"b", draw.Of(kFloat, flip_b ? Shape{q, d} : Shape{d, q})},
                              {"mask_indices", draw.Indices({nnz, 2}, {p, q})},
                              {"transpose_a", Tensor::Scalar(flip_a)},
                              {"transpose_b", Tensor::Scalar(flip_b)}},
                   .free = {flip_a ? "a:1" : "a:0", flip_b ? "b:0" : "b:1"},
                   .indices = {"mask_indices"}};
  if (is_gradient) sample.inputs.emplace_back("prod_values@GRAD", draw.Of(kFloat, {nnz}));
  if (!is_gradient) sample.free.insert("mask_indices:0");
  return sample;
}

Sample Ref(Draw& draw) {
  return {.inputs = {{"X", {draw.Real(draw.AnyShape()), draw.Real(draw.AnyShape())}},
                     {"TrainerId", draw.Indices({1}, {2})}},
          .free = {"X"},
          .indices = {"TrainerId"},
          .has_open_shapes = true};
}

// With `Out@GRAD` if it is for fc_grad.
Sample Dense(Draw& draw, bool is_gradient) {
  const int64_t n = draw.Size(), width = draw.Size();
  const Shape image = {draw.Size(), draw.Size(), 2};
  const int64_t depth = image.ElementCount();
  const Shape rows = draw.Flag() ? Shape{n} : Shape{n, draw.Size()};
  Sample sample = {{{"Input", draw.Real(Concat(rows, rows.rank() == 1 && draw.Flag() ? image : Shape{depth}))},
                    {"W", draw.Real(draw.Flag() ? Concat({width}, image) : Shape{depth, width})}},
                   {{"use_mkldnn", draw.Flag() && ops::HasOneDnn()}, {"in_num_col_dims", rows.rank()}}};
  const bool has_bias = draw.Flag();
  if (has_bias) sample.inputs.emplace_back("Bias", draw.Real(draw.Flag() ? Shape{width} : Shape{1, width}));
  if (is_gradient) sample.inputs.emplace_back("Out@GRAD", draw.Real(Concat(rows, {width})));
  if (!is_gradient) sample.attrs["activation_type"] = draw.Flag() ? "none" : "tanh";
  if (!is_gradient) sample.free = {"Input:0", rows.rank() == 2 ? "Input:1" : ""};
  if (!is_gradient && !has_bias) sample.free.insert(sample.inputs[1].items[0].rank() == 4 ? "W:0" : "W:1");
  return sample;
}

Sample DenseInt8(Draw& draw) {
  const int64_t depth = draw.Size(), width = draw.Size();
  return {{{"Input", draw.Of(kFloat, {draw.Size(), depth})},
           {"W", draw.Of(DType::kInt8, {depth, width})},
           {"W_scale", draw.Of(kFloat, {})},
           {"Bias", draw.Of(kFloat, {width})}},
          {{"in_num_col_dims", 1}},
          {"Input:0"}};
}

// Adds the weights, the state and the bias of a layer. `widths` has the width of each input that the layer reads.
void AddRnnLayer(Draw& draw, const std::string& prefix, const std::map<std::string, int64_t>& widths, int64_t states,
                 int64_t units, Sample& sample) {
  const bool is_hybrid = !sample.has_gradient;
  const auto add_weights = [&](const std::string& name, int64_t width) {
    sample.inputs.emplace_back(prefix + name + "_weights", draw.Of(is_hybrid ? DType::kInt8 : kFloat, {units, width}));
    if (is_hybrid) sample.inputs.emplace_back(prefix + name + "_weights_scale", draw.Of(kFloat, {}));
  };
  for (const auto& [name, width] : widths) add_weights(name, width);
  add_weights("recurrent", units);
  sample.inputs.emplace_back(prefix + "hidden_state", draw.Of(kFloat, {states, units}));
  sample.inputs.emplace_back(prefix + "bias", draw.Of(kFloat, {units}));
}

enum class RnnForm { kStep, kSequence, kBidirectional };

// With `output` and `output@GRAD` if it is for a gradient operator.
Sample Rnn(Draw& draw, RnnForm form, bool is_gradient) {
  const int64_t rows = draw.Size(), units = draw.Size();
  Sample sample = {.attrs = {{"activation", draw.Flag() ? "tanh" : "sigmoid"}},
                   .has_gradient = is_gradient || draw.Flag() || draw.Flag()};
  std::map<std::string, int64_t> widths = {{"input", draw.Size()}};
  if (draw.Flag()) widths["aux_input"] = draw.Size();
  for (const auto& [name, width] : widths) {
    Tensor input = draw.Of(kFloat, {rows, width});
    if (form != RnnForm::kStep) input.set_lod({{0, rows / 3, rows}});
    sample.inputs.emplace_back(name, input);
  }
  if (form == RnnForm::kBidirectional) {
    const bool splits_inputs = widths.size() == 2 && draw.Flag();
    const auto only = [&](const char* name) { return std::map<std::string, int64_t>{{"input", widths.at(name)}}; };
    AddRnnLayer(draw, "fw_", splits_inputs ? only("input") : widths, 2, units, sample);
    AddRnnLayer(draw, "bw_", splits_inputs ? only("aux_input") : widths, 2, draw.Size(), sample);
    return sample;
  }
  AddRnnLayer(draw, "", widths, form == RnnForm::kStep ? rows : 2, units, sample);
  if (form == RnnForm::kSequence) sample.attrs["reverse"] = draw.Flag();
  if (!is_gradient) return sample;
  for (const char* name : {"output", "output@GRAD"}) sample.inputs.emplace_back(name, draw.Of(kFloat, {rows, units}));
  return sample;
}

Sample Alike(Draw& draw, const char* first, const char* second) {
  const Shape shape = draw.AnyShape();
  return {{{first, draw.Real(shape)}, {second, draw.Real(shape)}}};
}

// One input may lack the first axis, and each may have a size of 1 where the other has more.
Sample Broadcast(Draw& draw) {
  const Shape full = {draw.Size(), draw.Size(), draw.Size()};
  const auto part = [&] {
    std::vector<int64_t> sizes;
    for (const int64_t size : full.sizes()) sizes.push_back(draw.Flag() || draw.Flag() ? size : 1);
    return draw.Real(Shape(sizes).Slice(draw.Flag() ? 1 : 0));
  };
  return {.inputs = {{"x", part()}, {"y", part()}}, .free = {"x", "y"}};
}

Sample SumLike(Draw& draw) {
  const Shape x = {draw.Size(), draw.Size()};
  return {.inputs = {{"x", draw.Real(x)}, {"like", draw.Real({x[0], draw.Flag() ? 1 : x[1]})}}, .free = {"x", "like"}};
}

// Whole numbers and a half, all different, so that finite differences cross no kink and change no order.
Tensor Spaced(Draw& draw, const Shape& shape) {
  Tensor tensor = draw.Of(kFloat, shape);
  const std::vector<double> drawn = Doubles(tensor);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const auto below = std::ranges::count_if(drawn, [&](double other) { return other < drawn[i]; });
    tensor.Flat<float>()[i] = static_cast<float>(below) - 2.5F;
  }
  return tensor;
}

Sample Rectified(Draw& draw) { return {.inputs = {{"x", Spaced(draw, draw.AnyShape())}}, .free = {"x"}}; }

Sample OneReal(Draw& draw) { return {.inputs = {{"x", draw.Real(draw.AnyShape())}}, .free = {"x"}}; }

Sample ActivationGrad(Draw& draw) {
  Sample sample = Alike(draw, "y", "y@GRAD");
  sample.attrs = {{"activation", "tanh"}};
  return sample;
}

Sample FloatsAlike(Draw& draw, const char* first, const char* second) {
  const Shape shape = Concat(draw.AnyShape(), {draw.Size()});
  return {{{first, draw.Of(kFloat, shape)}, {second, draw.Of(kFloat, shape)}}};
}

Sample LastAxis(Draw& draw) {
  return {.inputs = {{"x", draw.Of(kFloat, Concat(draw.AnyShape(), {draw.Size()}))}}, .free = {"x"}};
}

Sample Concatenated(Draw& draw, bool is_gradient) {
  const int64_t other = draw.Size(), first = draw.Size(), second = draw.Size();
  const bool down = draw.Flag();
  const auto part = [&](int64_t size) { return draw.Real(down ? Shape{size, other} : Shape{other, size}); };
  Sample sample = {{{"values", {part(first), part(second)}}}, {{"axis", down ? 0 : -1}}};
  if (!is_gradient) sample.free = {down ? "values:0" : "values:1"};
  if (is_gradient) sample.inputs.emplace_back("output@GRAD", part(first + second));
  if (is_gradient) sample.attrs["index"] = draw.Flag() ? 1 : 0;
  return sample;
}

Sample Reshaped(Draw& draw, bool has_like) {
  const int64_t rows = draw.Size(), cols = draw.Size(1);
  const Tensor x = draw.Real({rows, 2, cols});
  if (has_like) return {.inputs = {{"x", x}, {"like", draw.Real({cols * rows, 2})}}, .free = {"x", "like"}};
  return {{{"x", x}}, {{"shape", Shape{draw.Flag() ? kUnknown : 2 * rows, cols}}}, {"x"}};
}

Sample Transposed(Draw& draw) {
  const Shape perm = draw.Flag() ? Shape{1, 2, 0} : Shape{1, 0, 2};
  return {{{"x", draw.Real({draw.Size(), draw.Size(), draw.Size()})}},
          {{"perm", draw.Flag() ? perm : Shape{2, 1, 0}}},
          {"x:0", "x:1", "x:2"}};
}

Sample MatrixProduct(Draw& draw) {
  const int64_t m = draw.Size(), k = draw.Size(), n = draw.Size();
  const Shape batch = draw.Flag() ? Shape() : Shape{draw.Size()};
  const bool flip_a = draw.Flag(), flip_b = draw.Flag();
  const auto axis = [&](bool is_last) { return std::to_string(batch.rank() + (is_last ? 1 : 0)); };
  return {{{"a", draw.Real(Concat(batch, flip_a ? Shape{k, m} : Shape{m, k}))},
           {"b", draw.Real(Concat(batch, flip_b ? Shape{n, k} : Shape{k, n}))}},
          {{"transpose_a", flip_a}, {"transpose_b", flip_b}},
          {"a:" + axis(flip_a), "b:" + axis(!flip_b)}};
}

Sample Top(Draw& draw, bool is_gradient) {
  const int64_t rows = draw.Size(), width = draw.Size(2);
  Sample sample = {{{"x", Spaced(draw, {rows, width})}}};
  if (!is_gradient) return {sample.inputs, {{"k", 2}}, {"x"}};
  sample.inputs.emplace_back("indices", draw.Indices({rows, 2}, {width}));
  sample.inputs.emplace_back("values@GRAD", draw.Of(kFloat, {rows, 2}));
  sample.free = {"x"};
  sample.indices = {"indices"};
  return sample;
}

// Three lists, of which the second is empty.
Tensor InLists(Tensor tensor) {
  const int64_t rows = tensor.shape()[0];
  tensor.set_lod({{0, rows / 3, rows / 3, rows}});
  return tensor;
}

Sample Pooled(Draw& draw, bool is_gradient) {
  const int64_t width = draw.Size();
  const char* pooling = draw.Flag() ? "mean" : "last";
  Sample sample = {
      {{"x", InLists(draw.Of(kFloat, {draw.Size(), width}))}}, {{"pooling", draw.Flag() ? pooling : "sum"}}, {"x"}};
  if (is_gradient) sample.inputs.emplace_back("y@GRAD", draw.Of(kFloat, {3, width}));
  return sample;
}

Sample ListLoss(Draw& draw) {
  const Shape shape = Concat({draw.Size()}, draw.Flag() ? Shape() : Shape{1});
  return {{{"scores", InLists(draw.Of(kFloat, shape))}, {"targets", draw.Of(kFloat, shape)}}};
}

Sample WithScalar(Draw& draw, const char* tensor, const char* scalar) {
  return {.inputs = {{tensor, draw.Real(draw.AnyShape())}, {scalar, draw.Real({})}}, .free = {tensor}};
}

Sample Gather(Draw& draw) {
  const int64_t m = draw.Size(1);
  return {.inputs = {{"table", draw.Real(Concat({m}, draw.AnyShape()))}, {"rows", draw.Indices({draw.Size()}, {m})}},
          .free = {"table", "rows:0"},
          .indices = {"rows"}};
}

Sample Scatter(Draw& draw) {
  const int64_t m = draw.Size(1), n = draw.Size();
  const Shape row = draw.AnyShape();
  return {.inputs = {{"base", draw.Real(Concat({m}, row))},
                     {"rows", draw.Indices({n}, {m})},
                     {"values", draw.Real(Concat({n}, row))}},
          .free = {"base:0"},
          .indices = {"rows"}};
}

Sample Merge(Draw& draw) {
  const int64_t first = draw.Size(), second = draw.Size();
  const Shape row = draw.AnyShape();
  return {.inputs = {{"rows", {draw.Of(kInt, {first}), draw.Of(kInt, {second})}},
                     {"values", {draw.Real(Concat({first}, row)), draw.Real(Concat({second}, row))}}},
          .has_open_shapes = true};
}

// A large epsilon, so that a row of nearly equal elements is no trap for finite differences.
Sample Norm(Draw& draw, bool is_gradient) {
  const Shape x = {draw.Size(), draw.Size()};
  Sample sample = {{{"x", draw.Of(kFloat, x)}, {"gain", draw.Of(kFloat, {x[1]})}, {"bias", draw.Of(kFloat, {x[1]})}},
                   {{"epsilon", 0.25}}};
  if (is_gradient) sample.inputs.emplace_back("y@GRAD", draw.Of(kFloat, x));
  if (!is_gradient) sample.free = {"x:0"};
  return sample;
}

Sample Dropout(Draw& draw) {
  return {{{"x", draw.Of(kFloat, draw.AnyShape())}, {"seed", draw.Of(kInt, {})}}, {{"rate", 0.4}}, {"x"}};
}

Sample Clip(Draw& draw) {
  return {{{"tensors", {draw.Real(draw.AnyShape()), draw.Real(draw.AnyShape())}}}, {{"max_norm", 1.5}}, {"tensors"}};
}

Sample Softmax(Draw& draw) {
  const int64_t count = draw.Size(), classes = draw.Size(1), width = draw.Size();
  Sample sample = {.inputs = {{"queries", draw.Of(kFloat, {count, width})},
                              {"table", draw.Of(kFloat, {classes, width})},
                              {"targets", draw.Indices({count}, {classes})}},
                   .free = {"candidates", "table:0"},
                   .indices = {"targets", "candidates"}};
  if (draw.Flag()) sample.inputs.emplace_back("candidates", Tensor::Vector<int64_t>({classes - 1}));
  if (draw.Flag()) return sample;
  sample.inputs.emplace_back("bias", draw.Of(kFloat, {classes}));
  sample.free.erase("table:0");
  return sample;
}

Sample Sgd(Draw& draw) {
  const int64_t m = draw.Size(), width = draw.Size();
  Sample sample = {
      {{"variable", draw.Real({m, width})}, {"gradient", draw.Real({m, width})}, {"learning_rate", draw.Real({})}}};
  if (draw.Flag()) return sample;
  sample.inputs.emplace_back("rows", Ascending(m));
  sample.free = {"variable:0"};
  sample.indices = {"rows"};
  return sample;
}

Sample Adam(Draw& draw) {
  Sample sample = Sgd(draw);
  const Tensor variable = sample.inputs[0].items[0];
  for (const char* name : {"mean", "square_mean"}) {
    sample.inputs.emplace_back(name, Tensor(variable.dtype(), variable.shape()));
  }
  sample.inputs.emplace_back("steps", draw.Of(kInt, {}));
  sample.free = {};
  return sample;
}

Sample Creator(Attrs attrs = {}) {
  attrs.insert({{"key_dtype", kInt}, {"value_dtype", kFloat}});
  return {.attrs = attrs};
}

Sample DenseCreator(Draw& draw) {
  Sample sample = Creator({{"initial_num_buckets", 4}});
  sample.inputs = {{"empty_key", Tensor::Vector<int64_t>({-1, -1})}};
  if (draw.is_v2()) sample.inputs.emplace_back("deleted_key", Tensor::Vector<int64_t>({-2, -2}));
  if (!draw.is_v2()) sample.free = {"empty_key:0", "empty_key:[]"};
  return sample;
}

// Completes a sample with a table from int64 to float32. A mutable one has three entries.
Sample OnTable(Draw& draw, const std::string& creator, Sample sample) {
  const std::string version = draw.is_v2() ? "V2" : "";
  const Tensor handle = sample.table.emplace(creator + version, Creator().attrs)().at("table_handle");
  if (creator != "HashTable") {
    Operator("LookupTableInsert" +
             version)({{"table_handle", handle}, {"keys", Ascending(3)}, {"values", draw.Of(kFloat, {3})}});
  }
  sample.inputs.emplace_back("table_handle", handle);
  return sample;
}

Sample OnMutable(Draw& draw, Sample sample) { return OnTable(draw, "MutableHashTable", std::move(sample)); }

Sample Entries(Draw& draw) {
  const Shape shape = draw.AnyShape();
  return OnMutable(draw, {{{"keys", draw.Of(kInt, shape)}, {"values", draw.Of(kFloat, shape)}}});
}

Sample Find(Draw& draw) {
  return OnMutable(draw, {.inputs = {{"keys", draw.Of(kInt, draw.AnyShape())}, {"default_value", draw.Of(kFloat, {})}},
                          .free = {"keys"},
                          .has_open_shapes = true});
}

Sample Remove(Draw& draw) {
  return OnMutable(draw, {.inputs = {{"keys", draw.Of(kInt, draw.AnyShape())}}, .free = {"keys"}});
}

Sample Export(Draw& draw) {
  return OnMutable(draw, {.attrs = {{"Tkeys", kInt}, {"Tvalues", kFloat}}, .has_open_shapes = true});
}

// Makes a table from int64 keys, and adds its handle to the sample. It has a name, so that it outlives its operator.
Sample WithTable(Sample sample, const std::string& input, DType dtype, const Shape& value_shape) {
  static int64_t count = 0;
  const std::string name = "sample" + std::to_string(count++);
  Table table = Table::Mutable(kInt, dtype, value_shape).Share(name, "samples");
  table.Insert(Ascending(2), Tensor(dtype, Concat({2}, value_shape)));
  sample.inputs.emplace_back(input, Tensor::Scalar(ResourceHandle{"samples", name}));
  if (!sample.table)
    sample.table.emplace(
        "MutableHashTableV2",
        Attrs{{"key_dtype", kInt}, {"value_dtype", dtype}, {"container", "samples"}, {"shared_name", name}});
  return sample;
}

Sample Vocabulary(Draw& draw) {
  const Sample sample = {{{"keys", draw.Of(kInt, draw.AnyShape())}}, {{"num_oov_buckets", draw.Size(1)}}, {"keys"}};
  return WithTable(sample, "table_handle", kInt, {});
}

Sample Embed(Draw& draw) {
  const Sample sample = {.inputs = {{"keys", draw.Of(kInt, {draw.Size()})}},
                         .free = {"keys:0"},
                         .has_open_shapes = true,
                         .has_gradient = false};
  return WithTable(sample, "table_handle", kFloat, {draw.Size(1)});
}

Sample KeyedGradient(Draw& draw) {
  const int64_t n = draw.Size();
  return {.inputs = {{"keys", draw.Of(kInt, {n})}, {"values", draw.Of(kFloat, {n, draw.Size()})}},
          .attrs = {{"Tin", kInt}},
          .free = {"values:1"},
          .has_open_shapes = true};
}

Sample TableStep(Draw& draw, bool is_adam) {
  const int64_t n = draw.Size(), length = draw.Size(1);
  Sample sample = WithTable({{{"keys", draw.Of(kInt, {n})},
                              {"gradient", draw.Of(kFloat, {n, length})},
                              {"learning_rate", draw.Of(kFloat, {})}}},
                            "table_handle", kFloat, {length});
  if (!is_adam) return sample;
  sample.inputs.emplace_back("steps", draw.Of(kInt, {}));
  return WithTable(sample, "moments", kFloat, {2 * length});
}

Sample Initialize(Draw& draw) {
  const int64_t n = draw.Size(1);
  return OnTable(draw, "HashTable", {{{"keys", Ascending(n)}, {"values", draw.Of(kFloat, {n})}}});
}

Sample InitializeFromFile(Draw& draw) {
  static const TempFolder folder;
  static const std::string file = folder.Write("numbers.txt", "0.5\n1.5\n").string();
  return OnTable(draw, "HashTable", {{{"filename", Tensor::Scalar(file)}}, {{"key_index", -1}, {"value_index", 0}}});
}

// A lookup operator's two versions share an entry.
const std::map<std::string, Sample (*)(Draw&)> kSamples = {
    {"WALSComputePartialLhsAndRhs", Partial},
    {"MaskedMatmul", [](Draw& draw) { return Masked(draw, false); }},
    {"MaskedMatmulGrad", [](Draw& draw) { return Masked(draw, true); }},
    {"ref_by_trainer_id", Ref},
    {"fc", [](Draw& draw) { return Dense(draw, false); }},
    {"fc_grad", [](Draw& draw) { return Dense(draw, true); }},
    {"fc_int8", DenseInt8},
    {"RnnBatchStep", [](Draw& draw) { return Rnn(draw, RnnForm::kStep, false); }},
    {"RnnBatchStepGrad", [](Draw& draw) { return Rnn(draw, RnnForm::kStep, true); }},
    {"RnnSequence", [](Draw& draw) { return Rnn(draw, RnnForm::kSequence, false); }},
    {"RnnSequenceGrad", [](Draw& draw) { return Rnn(draw, RnnForm::kSequence, true); }},
    {"BidirectionalRnnSequence", [](Draw& draw) { return Rnn(draw, RnnForm::kBidirectional, false); }},
    {"Add", Broadcast},
    {"Subtract", Broadcast},
    {"Multiply", Broadcast},
    {"Scale", [](Draw& draw) { return WithScalar(draw, "x", "factor"); }},
    {"SumLike", SumLike},
    {"Sum", OneReal},
    {"FillLike", [](Draw& draw) { return WithScalar(draw, "like", "value"); }},
    {"Gather", Gather},
    {"ScatterAdd", Scatter},
    {"MergeRows", Merge},
    {"LayerNorm", [](Draw& draw) { return Norm(draw, false); }},
    {"LayerNormGrad", [](Draw& draw) { return Norm(draw, true); }},
    {"Dropout", Dropout},
    {"ClipFactor", Clip},
    {"Relu", Rectified},
    {"Relu6", Rectified},
    {"Tanh", OneReal},
    {"Sigmoid", OneReal},
    {"ActivationGrad", ActivationGrad},
    {"Softmax", LastAxis},
    {"SoftmaxGrad", [](Draw& draw) { return FloatsAlike(draw, "y", "y@GRAD"); }},
    {"Concat", [](Draw& draw) { return Concatenated(draw, false); }},
    {"ConcatGrad", [](Draw& draw) { return Concatenated(draw, true); }},
    {"Reshape", [](Draw& draw) { return Reshaped(draw, false); }},
    {"ReshapeLike", [](Draw& draw) { return Reshaped(draw, true); }},
    {"Transpose", Transposed},
    {"MatMul", MatrixProduct},
    {"TopK", [](Draw& draw) { return Top(draw, false); }},
    {"TopKGrad", [](Draw& draw) { return Top(draw, true); }},
    {"SequencePool", [](Draw& draw) { return Pooled(draw, false); }},
    {"SequencePoolGrad", [](Draw& draw) { return Pooled(draw, true); }},
    {"SoftmaxCrossEntropy", Softmax},
    {"SigmoidCrossEntropy", [](Draw& draw) { return FloatsAlike(draw, "logits", "targets"); }},
    {"ListSoftmaxCrossEntropy", ListLoss},
    {"Assign", [](Draw& draw) { return Alike(draw, "variable", "value"); }},
    {"Sgd", Sgd},
    {"Adam", Adam},
    {"HashTable", [](Draw&) { return Creator(); }},
    {"MutableHashTable", [](Draw&) { return Creator(); }},
    {"MutableHashTableOfTensors", [](Draw& draw) { return Creator({{"value_shape", Shape{draw.Size()}}}); }},
    {"MutableDenseHashTable", DenseCreator},
    {"LookupTableFind", Find},
    {"LookupTableInsert", Entries},
    {"LookupTableImport", Entries},
    {"LookupTableRemove", Remove},
    {"LookupTableSize", [](Draw& draw) { return OnMutable(draw, {}); }},
    {"LookupTableExport", Export},
    {"VocabularyLookup", Vocabulary},
    {"EmbeddingLookup", Embed},
    {"MergeKeys", KeyedGradient},
    {"TableSgd", [](Draw& draw) { return TableStep(draw, false); }},
    {"TableAdam", [](Draw& draw) { return TableStep(draw, true); }},
    {"InitializeTable", Initialize},
    {"InitializeTableFromTextFile", InitializeFromFile},
};

}  // namespace

std::optional<Sample> DrawSample(const std::string& type, Random& random, int64_t smallest) {
  const bool is_v2 = type.ends_with("V2");
  const auto found = kSamples.find(is_v2 ? type.substr(0, type.size() - 2) : type);
  if (found == kSamples.end()) return std::nullopt;
  Draw draw(random, smallest, is_v2);
  return found->second(draw);
}

}  // namespace walnut::test
