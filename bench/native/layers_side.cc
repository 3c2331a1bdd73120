// Walnut's side of the suites on the RNN and on constant weights, through its public interface alone.
#include <string>
#include <vector>

#include "contestant.h"
#include "walnut/graph.h"
#include "walnut/rnn.h"

namespace walnut::bench {
namespace {

using Floats = std::span<const float>;

// The input is [steps, batch, units]. Returns the outputs of all steps, and the time of one. As a peer's timed runs do,
// the timed steps all use the same buffers.
template <typename Step>
Result TimeSteps(const NamedTensors& inputs, double budget, const Step& step) {
  const MatrixView<const float> steps = inputs.at("input").Matrix<float>();
  Tensor state(DType::kFloat32, {steps.cols()});
  Tensor output(DType::kFloat32, inputs.at("input").shape());
  const std::span hidden = state.Flat<float>();
  const MatrixView rows = output.Matrix<float>();
  for (int64_t t = 0; t < steps.rows(); ++t) step(steps.Row(t), hidden, rows.Row(t));
  const Tensor from_zero = output.Clone();
  const double seconds = TypicalSeconds(budget, [&] {
    for (int64_t t = 0; t < steps.rows(); ++t) step(steps.Row(0), hidden, rows.Row(0));
  });
  return {seconds / static_cast<double>(steps.rows()), {{"output", from_zero}}};
}

// A case's matrices, which are square. `aux` is empty in a case without an auxiliary term.
template <typename T>
struct Matrices {
  explicit Matrices(const NamedTensors& inputs)
      : input(inputs.at("input_weights").Flat<T>()),
        aux(inputs.contains("aux_input_weights") ? inputs.at("aux_input_weights").Flat<T>() : std::span<const T>()),
        recurrent(inputs.at("recurrent_weights").Flat<T>()),
        units(inputs.at("bias").size()) {}

  MatrixView<const T> View(std::span<const T> matrix) const {
    return {matrix.data(), units, std::ssize(matrix) / units};
  }

  std::span<const T> input, aux, recurrent;
  int64_t units;
};

RnnCell CellOf(const NamedTensors& inputs) {
  const Floats bias = inputs.at("bias").Flat<float>();
  if (!inputs.contains("scale")) {
    const Matrices<float> w(inputs);
    return {RnnWeights{w.View(w.input), w.View(w.aux), w.View(w.recurrent), bias}, Activation::kTanh};
  }
  const Matrices<int8_t> w(inputs);
  const float scale = inputs.at("scale").Item<float>();
  return {HybridRnnWeights{{w.View(w.input), scale}, {w.View(w.aux), scale}, {w.View(w.recurrent), scale}, bias},
          Activation::kTanh};
}

Result RunFloatStep(const NamedTensors& inputs, double budget) {
  const Matrices<float> w(inputs);
  const Floats bias = inputs.at("bias").Flat<float>();
  const int64_t batch = inputs.at("input").shape()[1];
  return TimeSteps(inputs, budget, [&](Floats x, std::span<float> state, std::span<float> out) {
    if (w.aux.empty()) {
      RnnBatchStep(x, w.input, w.recurrent, bias, w.units, w.units, batch, Activation::kTanh, state, out);
    } else {
      RnnBatchStep(x, w.input, x, w.aux, w.recurrent, bias, w.units, w.units, w.units, batch, Activation::kTanh, state,
                   out);
    }
  });
}

Result RunHybridStep(const NamedTensors& inputs, double budget) {
  const Matrices<int8_t> w(inputs);
  const Floats bias = inputs.at("bias").Flat<float>();
  const float scale = inputs.at("scale").Item<float>();
  const int64_t batch = inputs.at("input").shape()[1];
  std::vector<int8_t> scratch(batch * w.units);
  std::vector<float> factors(batch);
  return TimeSteps(inputs, budget, [&](Floats x, std::span<float> state, std::span<float> out) {
    if (w.aux.empty()) {
      RnnBatchStep(x, w.input, scale, w.recurrent, scale, bias, w.units, w.units, batch, Activation::kTanh, scratch,
                   scratch, factors, state, out);
    } else {
      RnnBatchStep(x, w.input, scale, x, w.aux, scale, w.recurrent, scale, bias, w.units, w.units, w.units, batch,
                   Activation::kTanh, scratch, scratch, scratch, factors, state, out);
    }
  });
}

}  // namespace

Result RunRnnCell(const NamedTensors& inputs, double budget) {
  const RnnCell cell = CellOf(inputs);
  return TimeSteps(inputs, budget, [&](Floats x, std::span<float> state, std::span<float> out) {
    cell.Step(x, cell.aux_input_size() > 0 ? x : Floats(), state, out);
  });
}

Result RunRnnBatchStep(const NamedTensors& inputs, double budget) {
  return inputs.contains("scale") ? RunHybridStep(inputs, budget) : RunFloatStep(inputs, budget);
}

Result RunOnConstants(std::string_view type, const NamedTensors& inputs, double budget) {
  Graph graph;
  const Tensor& batch = inputs.at("Input");
  const std::vector<Feed> feeds = {{graph.Input("batch", batch.dtype(), batch.shape()), batch}};
  std::vector<Argument<Value>> arguments;
  for (const auto& [name, tensor] : inputs) {
    arguments.emplace_back(name, name == "Input" ? feeds[0].input : graph.Constant(tensor));
  }
  const std::vector<Value> fetches = {graph.Apply(type, arguments)};
  return {TypicalSeconds(budget, [&] { graph.Run(feeds, fetches); }), {{"output", graph.Run(feeds, fetches)[0]}}};
}

}  // namespace walnut::bench
