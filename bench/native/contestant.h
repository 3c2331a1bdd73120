// What the parts of walnut_contestant share. peers/cases.py describes the folder of a case.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/function_ref.h"
#include "walnut/op_context.h"

namespace walnut::bench {

struct Result {
  double seconds;
  NamedTensors outputs;
};

// The median call in about `budget` seconds of them, after one to warm up. `prepare` runs before each, off the clock.
double TypicalSeconds(double budget, FunctionRef<void()> work, FunctionRef<void()> prepare = [] {});

// The job is "find", "find one" or "insert".
Result RunTable(std::string_view job, const NamedTensors& inputs, double budget);

// Times a training step of the model in examples/click_model.cc.
Result RunClickModel(const NamedTensors& inputs, double budget);

// These time a step of the RNN, with an RnnCell and with the function RnnBatchStep.
Result RunRnnCell(const NamedTensors& inputs, double budget);
Result RunRnnBatchStep(const NamedTensors& inputs, double budget);

// Times a run of a graph that has one operator, whose inputs are all constants but the one named Input.
Result RunOnConstants(std::string_view type, const NamedTensors& inputs, double budget);

// The job is one of RunTable's, "cell", "plain step", "click", or an operator's name, alone or after "new" or
// "constant".
Result RunWalnut(std::string_view job, const NamedTensors& inputs, double budget);

// The job is "fc" or "fc_grad".
Result RunOneDnn(std::string_view job, const NamedTensors& inputs, double budget);

// The best rate in `budget` seconds for each kind of work in harness/ceilings.py, on the current scope's threads.
std::map<std::string, double> MeasureCeilings(double budget);

}  // namespace walnut::bench
