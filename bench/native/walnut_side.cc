// Walnut's side, through its public interface alone.
#include <string>
#include <vector>

#include "contestant.h"
#include "walnut/operator.h"
#include "walnut/rnn.h"
#include "walnut/table.h"

namespace walnut::bench {
namespace {

Result OnTable(bool times_find, const NamedTensors& inputs, double budget) {
  const Tensor& keys = inputs.at("keys");
  const Tensor absent = Tensor::Scalar<int64_t>(-1);
  Table table = Table::Mutable(keys.dtype(), DType::kInt64);
  const auto start_afresh = [&] { table = Table::Mutable(keys.dtype(), DType::kInt64); };
  const auto insert = [&] { table.Insert(keys, inputs.at("values")); };
  const auto find = [&] { return table.Find(inputs.at("queries"), absent); };
  if (times_find) insert();
  const double seconds =
      times_find ? TypicalSeconds(budget, [&] { find(); }) : TypicalSeconds(budget, insert, start_afresh);
  return {seconds, {{"values", find()}}};
}

RnnCell CellOf(const NamedTensors& inputs) {
  const auto plain = [&](const std::string& name) { return inputs.at(name).Matrix<float>(); };
  const auto quantized = [&](const std::string& name) {
    return QuantizedWeights{inputs.at(name).Matrix<int8_t>(), inputs.at(name + "_scale").Item<float>()};
  };
  const std::span<const float> bias = inputs.at("bias").Flat<float>();
  if (inputs.at("input_weights").dtype() == DType::kInt8) {
    return {HybridRnnWeights{quantized("input_weights"), {}, quantized("recurrent_weights"), bias}, Activation::kTanh};
  }
  return {RnnWeights{plain("input_weights"), {}, plain("recurrent_weights"), bias}, Activation::kTanh};
}

// The input is [steps, batch, units], and the time is that of one step.
Result OnSequence(const NamedTensors& inputs, double budget) {
  const RnnCell cell = CellOf(inputs);
  const MatrixView<const float> steps = inputs.at("input").Matrix<float>();
  Tensor state(DType::kFloat32, {steps.cols()});
  Tensor output(DType::kFloat32, inputs.at("input").shape());
  const auto run = [&, hidden = state.Flat<float>(), rows = output.Matrix<float>()] {
    for (int64_t step = 0; step < steps.rows(); ++step) cell.Step(steps.Row(step), hidden, rows.Row(step));
  };
  run();
  const Tensor from_zero = output.Clone();
  return {TypicalSeconds(budget, run) / static_cast<double>(steps.rows()), {{"output", from_zero}}};
}

// The time includes the checks of the arguments. An Operator reuses the memory of its dropped outputs, so the job
// "new TYPE" times the first call of a new one.
Result OnOperator(std::string_view job, const NamedTensors& inputs, double budget) {
  const std::string_view type = job.substr(job.find(' ') + 1);
  Operator op(type);
  const auto renew = [&] {
    if (type != job) op = Operator(type);
  };
  std::vector<Argument<Tensor>> arguments;
  for (const auto& [name, tensor] : inputs) arguments.emplace_back(name, tensor);
  return {TypicalSeconds(budget, [&] { op(arguments); }, renew), op(arguments)};
}

}  // namespace

Result RunWalnut(std::string_view job, const NamedTensors& inputs, double budget) {
  if (job == "find" || job == "insert") return OnTable(job == "find", inputs, budget);
  if (job == "click") return RunClickModel(inputs, budget);
  return job == "rnn" ? OnSequence(inputs, budget) : OnOperator(job, inputs, budget);
}

}  // namespace walnut::bench
