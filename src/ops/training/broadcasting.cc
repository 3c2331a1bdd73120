// Arithmetic on two tensors that broadcast as in NumPy, and the sum that undoes broadcasting in a gradient.

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "core/parallel.h"
#include "ops/common/definitions.h"
#include "ops/training/training_ops.h"
#include "walnut/training.h"

namespace walnut::ops {
namespace {

// Shapes line up at their last axes, and a missing axis has the size 1.
int64_t SizeFromEnd(const Shape& shape, int64_t place) {
  return place < shape.rank() ? shape[shape.rank() - 1 - place] : 1;
}

Shape BroadcastShape(const ShapeContext& ctx) {
  const Shape& x = ctx.Input("x");
  const Shape& y = ctx.Input("y");
  if (!x.has_rank() || !y.has_rank()) return Shape::Unknown();
  std::vector<int64_t> sizes(std::max(x.rank(), y.rank()));
  for (int64_t place = 0; place < std::ssize(sizes); ++place) {
    const int64_t a = SizeFromEnd(x, place), b = SizeFromEnd(y, place);
    if (!MayEqual(a, b) && a != 1 && b != 1) {
      throw ctx.Error("expected x and y to have sizes that are equal or 1, from the last axis, got ", x, " and ", y);
    }
    sizes[sizes.size() - 1 - place] = a == 1 || (a == kUnknown && b != 1) ? b : a;
  }
  return Shape(sizes);
}

// Walks over a full tensor in runs, along each of which two operands either advance or stand still.
class BroadcastWalk {
 public:
  using Offsets = std::array<int64_t, 2>;

  // Neighbouring axes that both operands treat alike are merged, so that the runs are as long as they can be.
  BroadcastWalk(const Shape& full, const Shape& first, const Shape& second) {
    Offsets strides = {1, 1};
    for (int64_t place = 0; place < full.rank(); ++place) {
      const int64_t size = SizeFromEnd(full, place);
      if (size == 1) continue;
      const Offsets sizes = {SizeFromEnd(first, place), SizeFromEnd(second, place)};
      const Axis axis = {size, {sizes[0] == 1 ? 0 : strides[0], sizes[1] == 1 ? 0 : strides[1]}};
      if (!axes_.empty() && axes_.back().Advances() == axis.Advances()) {
        axes_.back().size *= size;
      } else {
        axes_.push_back(axis);
      }
      strides = {strides[0] * sizes[0], strides[1] * sizes[1]};
    }
    if (axes_.empty()) axes_.push_back({1, {1, 1}});
  }

  bool Advances(int operand) const { return axes_[0].Advances()[operand]; }

  // Calls `body(position, length, offsets)` for the runs that cover the full tensor's elements [begin, end).
  template <typename Body>
  void ForRuns(int64_t begin, int64_t end, const Body& body) const {
    while (begin < end) {
      Offsets offsets = {};
      int64_t rest = begin;
      for (const auto& [size, strides] : axes_) {
        offsets = {offsets[0] + rest % size * strides[0], offsets[1] + rest % size * strides[1]};
        rest /= size;
      }
      const int64_t length = std::min(end - begin, axes_[0].size - begin % axes_[0].size);
      body(begin, length, offsets);
      begin += length;
    }
  }

 private:
  struct Axis {
    std::array<bool, 2> Advances() const { return {strides[0] != 0, strides[1] != 0}; }

    int64_t size;
    Offsets strides;
  };

  std::vector<Axis> axes_;  // The innermost comes first.
};

template <typename T, typename Combine>
void RunBinary(KernelContext& ctx) {
  Tensor& result = ctx.Output("z");
  for (const char* input : {"x", "y"}) {
    if (ctx.Input(input).rank() == result.rank()) InheritLod(ctx.Input(input), result);
  }
  if (result.size() == 0) return;
  const BroadcastWalk walk(result.shape(), ctx.Input("x").shape(), ctx.Input("y").shape());
  const std::array operands = {ctx.InputFlat<T>("x").data(), ctx.InputFlat<T>("y").data()};
  T* const out = result.Flat<T>().data();
  const auto combine_run = [&](int64_t position, int64_t length, BroadcastWalk::Offsets offsets) {
    const T* x = operands[0] + offsets[0];
    const T* y = operands[1] + offsets[1];
    if (!walk.Advances(0)) {
      std::transform(y, y + length, out + position, [fixed = *x](T value) { return Combine()(fixed, value); });
    } else if (!walk.Advances(1)) {
      std::transform(x, x + length, out + position, [fixed = *y](T value) { return Combine()(value, fixed); });
    } else {
      std::transform(x, x + length, y, out + position, Combine());
    }
  };
  ParallelFor(result.size(), kElementGrain, [&](int64_t begin, int64_t end) { walk.ForRuns(begin, end, combine_run); });
}

template <typename Combine>
OpDef BinaryOp(const char* name, const char* doc, void (*gradient)(GradientBuilder&)) {
  return {.name = name,
          .doc = doc,
          .inputs = {{"x", "Any shape."}, {"y", "A shape that broadcasts with that of `x`, as in NumPy."}},
          .outputs = {{"z", "The broadcast shape. It takes the LoD of the first input that has one and all its rows."}},
          .shape = BroadcastShape,
          .kernels = {{DType::kFloat32, RunBinary<float, Combine>}, {DType::kFloat64, RunBinary<double, Combine>}},
          .gradient = gradient};
}

// Gives an input its gradient from one in the output's shape, summed over the axes that the input was repeated along.
void AccumulateSummed(GradientBuilder& g, const char* input, Value gradient) {
  const Value like = g.Input(input);
  const bool is_whole = like.shape().IsFullyKnown() && like.shape() == g.Output("z").shape();
  g.Accumulate(input, is_whole ? gradient : g.graph().Apply("SumLike", {{"x", gradient}, {"like", like}}));
}

void AddGradient(GradientBuilder& g) {
  if (g.Wants("x")) AccumulateSummed(g, "x", g.OutputGradient("z"));
  if (g.Wants("y")) AccumulateSummed(g, "y", g.OutputGradient("z"));
}

void SubtractGradient(GradientBuilder& g) {
  if (g.Wants("x")) AccumulateSummed(g, "x", g.OutputGradient("z"));
  if (g.Wants("y")) AccumulateSummed(g, "y", -1 * g.OutputGradient("z"));
}

void MultiplyGradient(GradientBuilder& g) {
  const Value dz = g.OutputGradient("z");
  if (g.Wants("x")) AccumulateSummed(g, "x", dz * g.Input("y"));
  if (g.Wants("y")) AccumulateSummed(g, "y", dz * g.Input("x"));
}

Shape SummedShape(const ShapeContext& ctx) {
  const Shape& x = ctx.Input("x");
  const Shape& like = ctx.Input("like");
  for (int64_t place = 0; x.has_rank() && place < like.rank(); ++place) {
    const int64_t size = SizeFromEnd(like, place);
    if (place >= x.rank() || (size != 1 && !MayEqual(size, SizeFromEnd(x, place)))) {
      throw ctx.Error("expected like to broadcast to the shape of x, got ", like, " and ", x);
    }
  }
  return like;
}

template <typename T>
void RunSumLike(KernelContext& ctx) {
  const Tensor& x = ctx.Input("x");
  const Shape& shape = ctx.Input("like").shape();
  if (x.size() == shape.ElementCount()) return ctx.SetOutput("sum", x.Reshaped(shape));
  const std::span sum = ctx.OutputFlat<T>("sum");
  std::ranges::fill(sum, 0);
  if (x.size() == 0) return;
  const BroadcastWalk walk(x.shape(), x.shape(), shape);
  walk.ForRuns(0, x.size(), [&](int64_t position, int64_t length, BroadcastWalk::Offsets offsets) {
    const T* terms = x.Flat<T>().data() + position;
    T* to = &sum[offsets[1]];
    if (walk.Advances(1)) {
      std::transform(terms, terms + length, to, to, std::plus());
    } else {
      *to += static_cast<T>(std::reduce(terms, terms + length, 0.0, std::plus<double>()));
    }
  });
}

void SumLikeGradient(GradientBuilder& g) {
  const Value x = g.Input("x");
  const Value zero = g.graph().Constant(Tensor(x.dtype(), {}));
  g.Accumulate("x", g.graph().Apply("FillLike", {{"like", x}, {"value", zero}}) + g.OutputGradient("sum"));
}

OpDef SumLikeOp() {
  return {.name = "SumLike",
          .doc = "Sums a tensor down to the shape of another, over the axes that broadcasting would repeat it along.",
          .inputs = {{"x", "Any shape."}, {"like", "Only its shape matters, which must broadcast to that of `x`."}},
          .outputs = {{.name = "sum", .doc = "In the shape of `like`.", .shares = "x", .lod_from = "like"}},
          .shape = SummedShape,
          .kernels = {{DType::kFloat32, RunSumLike<float>}, {DType::kFloat64, RunSumLike<double>}},
          .gradient = SumLikeGradient};
}

}  // namespace

std::vector<OpDef> BroadcastingOps() {
  return {BinaryOp<std::plus<>>("Add", "Adds two tensors, element by element.", AddGradient),
          BinaryOp<std::minus<>>("Subtract", "Subtracts `y` from `x`, element by element.", SubtractGradient),
          BinaryOp<std::multiplies<>>("Multiply", "Multiplies two tensors, element by element.", MultiplyGradient),
          SumLikeOp()};
}

}  // namespace walnut::ops
