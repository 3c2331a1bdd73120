// Trains a network of two fc layers to tell whether a point lies inside a circle. The backward pass, with its fc_grad
// nodes, is derived from the graph.
#include <walnut/network.h>
#include <walnut/training.h>

#include <cstdint>
#include <iostream>
#include <random>
#include <string>

namespace {

using walnut::Activation, walnut::DType, walnut::Graph, walnut::Tensor, walnut::Value;

Tensor Uniform(int64_t rows, int64_t cols, std::mt19937& random) {
  Tensor tensor(DType::kFloat32, {rows, cols});
  for (float& x : tensor.Flat<float>()) x = std::uniform_real_distribution<float>(-1, 1)(random);
  return tensor;
}

// A label is 1 inside the circle, which covers half of the square, and 0 outside.
Tensor Labels(const Tensor& points) {
  const walnut::MatrixView p = points.Matrix<float>();
  Tensor labels(DType::kFloat32, {p.rows(), 1});
  for (int64_t i = 0; i < p.rows(); ++i) {
    labels.Flat<float>()[i] = p(i, 0) * p(i, 0) + p(i, 1) * p(i, 1) < 0.64 ? 1 : 0;
  }
  return labels;
}

Value Layer(Value input, int64_t width, Activation activation, const std::string& name, std::mt19937& random) {
  const Value weights = input.graph().Variable(name + "/w", Uniform(input.shape()[1], width, random));
  const Value bias = input.graph().Variable(name + "/bias", Uniform(1, width, random));
  return Fc(input, weights, bias, activation);
}

}  // namespace

int main() {
  std::mt19937 random(1);
  Graph graph;
  const Value points = graph.Input("points", DType::kFloat32, {walnut::kUnknown, 2});
  const Value labels = graph.Input("labels", DType::kFloat32, {walnut::kUnknown, 1});
  const Value hidden = Layer(points, 24, Activation::kRelu, "hidden", random);
  const Value logits = Layer(hidden, 1, Activation::kNone, "output", random);
  const auto update = Adam(Gradients(SigmoidCrossEntropy(logits, labels), graph.variables()), 0.02);

  for (int step = 0; step < 400; ++step) {
    const Tensor batch = Uniform(64, 2, random);
    graph.Run({{points, batch}, {labels, Labels(batch)}}, {}, update);
  }

  const Tensor unseen = Uniform(1000, 2, random);
  const Tensor truth = Labels(unseen);
  const Tensor chances = graph.Run({{points, unseen}}, {Sigmoid(logits)})[0];
  int right = 0;
  for (int i = 0; i < 1000; ++i) right += (chances.Flat<float>()[i] > 0.5) == (truth.Flat<float>()[i] == 1);
  std::cout << right << " of 1000 new points are classified correctly\n";
  return right > 950 ? 0 : 1;
}
