// Prints the result of a small graph, and then user 1's items from a model of the log. Usage: program LOG MODEL
#include <walnut/graph.h>
#include <walnut/recommender.h>

#include <iostream>

int main(int argc, char** argv) {
  using walnut::Tensor;
  if (argc != 3) return 2;

  walnut::Graph graph;
  const walnut::Value x = graph.Constant(Tensor::Of<float>({1, 2}, {1, 2}));
  const walnut::Value w = graph.Constant(Tensor::Of<float>({2, 1}, {3, 4}));
  const walnut::Value y = graph.Apply("fc", {{"Input", x}, {"W", w}});
  std::cout << graph.Run({}, {y})[0].Flat<float>()[0] << '\n';

  walnut::Train(walnut::ReadLog(argv[1])).Save(argv[2]);
  for (const walnut::Scored& item : walnut::Model::Load(argv[2]).Recommend("1").items) std::cout << item.id << '\n';
}
