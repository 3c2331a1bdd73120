#include "ops/harness/gradient_check.h"

#include <cmath>
#include <numeric>

#include "ops/harness/tensors.h"
#include "walnut/training.h"

namespace walnut::test {
namespace {

void SetElement(Tensor& tensor, size_t index, double value) {
  if (tensor.dtype() == DType::kFloat32) {
    tensor.Flat<float>()[index] = static_cast<float>(value);
  } else {
    tensor.Flat<double>()[index] = value;
  }
}

// Central differences of `loss` in each element of `input`, which it reads.
Tensor Differences(Tensor input, double step, const std::function<double()>& loss) {
  const std::vector<double> elements = Doubles(input);
  Tensor slopes(input.dtype(), input.shape());
  for (size_t index = 0; index < elements.size(); ++index) {
    SetElement(input, index, elements[index] + step);
    const double above = loss();
    SetElement(input, index, elements[index] - step);
    const double below = loss();
    SetElement(input, index, elements[index]);
    SetElement(slopes, index, (above - below) / (2 * step));
  }
  return slopes;
}

}  // namespace

testing::AssertionResult GradientsMatch(const std::function<Value(Graph&, const std::vector<Value>&)>& build,
                                        const std::vector<Tensor>& inputs) {
  Graph graph;
  std::vector<Value> values;
  std::vector<Feed> feeds;
  for (const Tensor& input : inputs) {
    values.push_back(graph.Input("", input.dtype(), input.shape()));
    feeds.push_back({values.back(), input.Clone()});
  }
  const Value result = build(graph, values);
  Random random(1);
  const Tensor weights = RandomTensor(result.dtype(), graph.Run(feeds, {result})[0].shape(), random);
  const Value loss = result * graph.Constant(weights);
  const auto evaluate = [&] {
    const std::vector<double> terms = Doubles(graph.Run(feeds, {loss})[0]);
    return std::accumulate(terms.begin(), terms.end(), 0.0);
  };

  const bool is_double = result.dtype() == DType::kFloat64;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (!IsFloat(inputs[index].dtype())) continue;
    const Tensor derived = graph.Run(feeds, {Gradients(loss, {values[index]})[0].Dense()})[0];
    const Tensor measured = Differences(feeds[index].tensor, is_double ? 0x1p-20 : 0x1p-8, evaluate);
    if (auto near = Near(derived, measured, is_double ? 1e-7 : 2e-3); !near) {
      return near << ", in the gradient of input " << index;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult GradientsMatch(std::string_view type, const NamedTensors& inputs, std::string_view output,
                                        const Attrs& attrs) {
  std::vector<Tensor> tensors;
  for (const auto& [name, tensor] : inputs) tensors.push_back(tensor);
  const auto build = [&](Graph& graph, const std::vector<Value>& values) {
    std::vector<Argument<Value>> arguments;
    for (const auto& [name, tensor] : inputs) arguments.emplace_back(name, values[arguments.size()]);
    return graph.Apply(type, arguments, attrs)[output];
  };
  return GradientsMatch(build, tensors) << " of " << type << " (inputs count in the order of their names)";
}

}  // namespace walnut::test
