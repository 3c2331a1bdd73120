#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "kernels/transpose.h"
#include "ops/common/definitions.h"
#include "ops/network/network_ops.h"
#include "ops/training/training_ops.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

// Returns the input's axis for each of the output's. Without the attribute, the order is reversed.
std::vector<int64_t> Permutation(const OpContext& ctx, int64_t rank) {
  const auto& given = ctx.Attr<Shape>("perm");
  std::vector<int64_t> axes(rank);
  std::iota(axes.rbegin(), axes.rend(), 0);
  if (given.sizes().empty()) return axes;
  std::vector<int64_t> sorted(given.sizes().begin(), given.sizes().end());
  std::ranges::sort(sorted, std::greater());
  if (sorted != axes) throw ctx.Error("expected perm to list each of the ", rank, " axes of x once, got ", given);
  return {given.sizes().begin(), given.sizes().end()};
}

Shape TransposedShape(const ShapeContext& ctx) {
  const Shape& x = ctx.Input("x");
  const int64_t listed = std::ssize(ctx.Attr<Shape>("perm").sizes());
  if (!x.has_rank() && listed == 0) return x;
  std::vector<int64_t> sizes = Permutation(ctx, x.has_rank() ? x.rank() : listed);
  for (int64_t& size : sizes) size = x[size];
  return Shape(sizes);
}

// An axis, with the distance between its neighbouring elements in the input and in the output.
struct MovedAxis {
  int64_t size = 1;
  int64_t from = 1;
  int64_t to = 1;
};

// Returns the axes whose size is not 1, the output's innermost first.
std::vector<MovedAxis> MovedAxes(const Shape& x, const std::vector<int64_t>& permutation) {
  std::vector<MovedAxis> axes;
  int64_t stride = 1;
  for (const int64_t axis : std::views::reverse(permutation)) {
    if (x[axis] != 1) axes.push_back({x[axis], x.Slice(axis + 1).ElementCount(), stride});
    stride *= x[axis];
  }
  return axes;
}

// Removes and returns the axis whose `stride` is 1. Returns an axis of size 1 if there is none.
MovedAxis TakeInnermost(std::vector<MovedAxis>& axes, int64_t MovedAxis::* stride) {
  const auto found = std::ranges::find(axes, 1, stride);
  if (found == axes.end()) return {};
  const MovedAxis axis = *found;
  axes.erase(found);
  return axis;
}

// The output's innermost axis and the input's span a plane. A task copies strips of it, each so narrow that the cache
// lines that it writes stay in the cache until they are full.
template <typename T>
void RunTranspose(KernelContext& ctx) {
  constexpr int64_t kStrip = 16;
  const Tensor& input = ctx.Input("x");
  const std::vector<int64_t> permutation = Permutation(ctx, input.rank());
  if (input.rank() > 0 && permutation[0] == 0) InheritLod(input, ctx.Output("y"));
  const std::span x = input.Flat<T>();
  const std::span y = ctx.OutputFlat<T>("y");
  if (y.empty()) return;
  std::vector<MovedAxis> outer = MovedAxes(input.shape(), permutation);
  const MovedAxis written = TakeInnermost(outer, &MovedAxis::to);
  const MovedAxis read = TakeInnermost(outer, &MovedAxis::from);
  const int64_t strips = CeilDiv(read.size, kStrip);
  const int64_t planes = input.size() / written.size / read.size;
  ParallelFor(planes * strips, RowGrain(written.size * std::min(read.size, kStrip)), [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = task % strips * kStrip;
      const T* from = &x[first];
      T* to = &y[first * read.to];
      int64_t rest = task / strips;
      for (const MovedAxis& axis : outer) {
        from += rest % axis.size * axis.from;
        to += rest % axis.size * axis.to;
        rest /= axis.size;
      }
      const int64_t width = std::min(kStrip, read.size - first);
      if (read.size == 1) {  // The innermost axis stays where it is.
        std::copy_n(from, written.size, to);
      } else {
        kernels::Transpose(MatrixView(from, written.size, width, written.from), {to, width, written.size, read.to});
      }
    }
  });
}

void TransposeGradient(GradientBuilder& g) {
  const std::span axes = g.Attr<Shape>("perm").sizes();
  std::vector<int64_t> inverse(axes.size());
  for (int64_t axis = 0; axis < std::ssize(axes); ++axis) inverse[axes[axis]] = axis;
  g.Accumulate("x", g.graph().Apply("Transpose", {{"x", g.OutputGradient("y")}}, {{"perm", Shape(inverse)}}));
}

}  // namespace

OpDef TransposeOp() {
  return {
      .name = "Transpose",
      .doc = "Puts a tensor's axes in another order.",
      .inputs = {{"x", "Any shape."}},
      .outputs = {{"y", "Its axis i is the axis `perm[i]` of `x`. It keeps the LoD if the first axis stays first."}},
      .attrs = {{"perm", "Lists each axis once. If it is empty, the axes are reversed.", AttrType::kShape, Shape()}},
      .shape = TransposedShape,
      .kernels = {{kFloat, RunTranspose<float>},
                  {DType::kFloat64, RunTranspose<double>},
                  {DType::kInt8, RunTranspose<int8_t>},
                  {DType::kInt32, RunTranspose<int32_t>},
                  {DType::kInt64, RunTranspose<int64_t>}},
      .gradient = TransposeGradient};
}

}  // namespace walnut::ops
