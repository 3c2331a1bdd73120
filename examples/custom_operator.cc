// Registers an operator with a shape rule, a kernel and a gradient, and trains through it.
#include <walnut/op_docs.h>
#include <walnut/training.h>

#include <cmath>
#include <iostream>

namespace {

using walnut::Tensor, walnut::Value;

void RunExp(walnut::KernelContext& ctx) {
  const std::span x = ctx.InputFlat<float>("x");
  const std::span y = ctx.OutputFlat<float>("y");
  const auto rate = static_cast<float>(ctx.Attr<double>("rate"));
  for (size_t i = 0; i < x.size(); ++i) y[i] = std::exp(rate * x[i]);
}

void ExpGradient(walnut::GradientBuilder& g) {  // dx = rate · y · dy
  g.Accumulate("x", g.Attr<double>("rate") * (g.Output("y") * g.OutputGradient("y")));
}

walnut::OpDef ExpOp() {
  return {.name = "Exp",
          .doc = "Raises e to a multiple of each element.",
          .inputs = {{"x", "Any shape."}},
          .outputs = {{"y", "`exp(rate * x)`."}},
          .attrs = {{"rate", "The multiple.", walnut::AttrType::kFloat, 1.0}},
          .shape = [](const walnut::ShapeContext& ctx) { return ctx.Input("x"); },
          .kernels = {{walnut::DType::kFloat32, RunExp}},
          .gradient = ExpGradient};
}

}  // namespace

int main() {
  std::cout << walnut::DescribeOp(walnut::RegisterOp(ExpOp()));

  // Solves exp(2x) = 3 by gradient descent.
  walnut::Graph graph;
  const Value x = graph.Variable("x", Tensor::Scalar(0.0F));
  const Value error = graph.Apply("Exp", {{"x", x}}, {{"rate", 2}})["y"] - graph.Constant(Tensor::Scalar(3.0F));
  const std::vector<walnut::Node> step = walnut::Sgd(walnut::Gradients(error * error, {x}), 0.01);
  for (int count = 0; count < 100; ++count) graph.Run({}, {}, step);

  const float solution = graph.Run({}, {x})[0].Item<float>();
  std::cout << "\nx = " << solution << '\n';
  return std::abs(solution - std::log(3.0F) / 2) < 1e-4F ? 0 : 1;
}
