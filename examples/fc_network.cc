// Trains a network of two fc layers to tell whether a point lies inside a circle. The backward pass, with its fc_grad
// nodes, is derived from the graph.
#include <walnut/training.h>

#include <cstdint>
#include <iostream>
#include <random>
#include <string>

namespace {

using walnut::DType, walnut::Graph, walnut::Tensor, walnut::Value;

Tensor Uniform(int64_t rows, int64_t cols, std::mt19937& random) {
  Tensor tensor(DType::kFloat32, {rows, cols});
  for (float& x : tensor.Flat<float>()) x = std::uniform_real_distribution<float>(-1, 1)(random);
  return tensor;
}

// 1 inside the circle, which covers half of the square, and -1 outside.
Tensor Labels(const Tensor& points) {
  const walnut::MatrixView p = points.Matrix<float>();
  Tensor labels(DType::kFloat32, {p.rows(), 1});
  for (int64_t i = 0; i < p.rows(); ++i)
    labels.Flat<float>()[i] = p(i, 0) * p(i, 0) + p(i, 1) * p(i, 1) < 0.64 ? 1 : -1;
  return labels;
}

Value Layer(Value input, int64_t width, const std::string& name, std::mt19937& random) {
  Graph& graph = input.graph();
  return graph.Apply("fc", {{"Input", input},
                            {"W", graph.Variable(name + "/w", Uniform(input.shape()[1], width, random))},
                            {"Bias", graph.Variable(name + "/bias", Uniform(1, width, random))}});
}

}  // namespace

int main() {
  std::mt19937 random(1);
  Graph graph;
  const Value points = graph.Input("points", DType::kFloat32, {walnut::kUnknown, 2});
  const Value labels = graph.Input("labels", DType::kFloat32, {walnut::kUnknown, 1});
  const Value hidden = Layer(points, 8, "hidden", random);
  const Value guesses = Layer(hidden * hidden, 1, "output", random);  // The square is the activation.
  const Value error = guesses - labels;
  const auto update = Adam(Gradients(Sum(error * error), graph.variables()), 0.02);

  for (int step = 0; step < 300; ++step) {
    const Tensor batch = Uniform(64, 2, random);
    graph.Run({{points, batch}, {labels, Labels(batch)}}, {}, update);
  }

  const Tensor unseen = Uniform(1000, 2, random);
  const Tensor agreement = graph.Run({{points, unseen}, {labels, Labels(unseen)}}, {guesses * labels})[0];
  int right = 0;
  for (const float product : agreement.Flat<float>()) right += product > 0;
  std::cout << right << " of 1000 new points are classified correctly\n";
  return right > 930 ? 0 : 1;
}
