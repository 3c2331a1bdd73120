// Walnut's side, through its public interface alone.
#include <string>
#include <vector>

#include "contestant.h"
#include "walnut/operator.h"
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
  if (job == "cell") return RunRnnCell(inputs, budget);
  if (job == "plain step") return RunRnnBatchStep(inputs, budget);
  if (job.starts_with("constant ")) return RunOnConstants(job.substr(job.find(' ') + 1), inputs, budget);
  return OnOperator(job, inputs, budget);
}

}  // namespace walnut::bench
