// Walnut's side, through its public interface alone.
#include <string>
#include <vector>

#include "contestant.h"
#include "walnut/operator.h"

namespace walnut::bench {
namespace {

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
  if (job == "find" || job == "find one" || job == "insert") return RunTable(job, inputs, budget);
  if (job == "click") return RunClickModel(inputs, budget);
  if (job == "cell") return RunRnnCell(inputs, budget);
  if (job == "plain step") return RunRnnBatchStep(inputs, budget);
  if (job.starts_with("constant ")) return RunOnConstants(job.substr(job.find(' ') + 1), inputs, budget);
  return OnOperator(job, inputs, budget);
}

}  // namespace walnut::bench
