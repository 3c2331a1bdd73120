// Operators that join tensors or change their shape, and compute nothing.

#include <algorithm>
#include <cstddef>

#include "core/copy.h"
#include "core/parallel.h"
#include "ops/common/definitions.h"
#include "ops/network/network_ops.h"
#include "ops/training/training_ops.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

// Returns the attribute `axis`, counted from the front.
int64_t JoinedAxis(const OpContext& ctx, const Shape& shape) {
  const int64_t axis = ctx.Attr<int64_t>("axis");
  if (axis < -shape.rank() || axis >= shape.rank()) throw ctx.Error("expected an axis of ", shape, ", got ", axis);
  return axis < 0 ? axis + shape.rank() : axis;
}

Shape WithSize(const Shape& shape, int64_t axis, int64_t size) {
  return Concat(Concat(shape.Slice(0, axis), {size}), shape.Slice(axis + 1));
}

Shape JoinedShape(const ShapeContext& ctx) {
  Shape common = Shape::Unknown();
  int64_t total = 0;
  bool has_total = true;
  for (int64_t part = 0; part < ctx.Count("values"); ++part) {
    const Shape& shape = ctx.Input("values", part);
    has_total = has_total && shape.has_rank();
    if (!shape.has_rank()) continue;
    const int64_t axis = JoinedAxis(ctx, shape);
    const Shape others = WithSize(shape, axis, kUnknown);
    if (!MayEqual(common, others)) throw ctx.Error("expected values[", part, "] to be ", common, ", got ", shape);
    common = Merge(common, others);
    has_total = has_total && shape[axis] != kUnknown;
    if (__builtin_add_overflow(total, shape[axis], &total)) throw ctx.Error("the sum of the sizes overflows");
  }
  return has_total ? WithSize(common, JoinedAxis(ctx, common), total) : common;
}

// Views the bytes of a tensor that has elements, with a row for each index of the axes before `axis`.
MatrixView<std::byte> ByteRows(Tensor tensor, int64_t axis) {
  const int64_t rows = tensor.shape().Slice(0, axis).ElementCount();
  return {static_cast<std::byte*>(tensor.data()), rows, static_cast<int64_t>(tensor.bytes()) / rows};
}

void CopyRows(MatrixView<const std::byte> from, MatrixView<std::byte> to) {
  if (from.empty()) return;
  ParallelFor(from.rows(), RowGrain(from.cols() / 4), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) CopyElements(from.Row(i), to.Row(i));
  });
}

void RunConcat(KernelContext& ctx) {
  Tensor& output = ctx.Output("output");
  const int64_t axis = JoinedAxis(ctx, output.shape());
  int64_t start = 0;
  for (int64_t part = 0; part < ctx.Count("values"); ++part) {
    const Tensor& value = ctx.Input("values", part);
    if (axis > 0) InheritLod(value, output);
    if (value.size() == 0) continue;
    const MatrixView from = ByteRows(value, axis);
    CopyRows(from, ByteRows(output, axis).Cols(start, start + from.cols()));
    start += from.cols();
  }
}

void ConcatGradient(GradientBuilder& g) {
  std::vector<Argument<Value>> inputs = g.Inputs();
  inputs.emplace_back("output@GRAD", g.OutputGradient("output"));
  for (int64_t part = 0; part < g.Count("values"); ++part) {
    if (!g.Wants("values", part)) continue;
    const Attrs attrs = {{"axis", g.Attr<int64_t>("axis")}, {"index", part}};
    g.Accumulate("values", g.graph().Apply("ConcatGrad", inputs, attrs), part);
  }
}

OpDef ConcatOp() {
  return {.name = "Concat",
          .doc = "Joins tensors along an axis.",
          .inputs = {{"values", "Their shapes differ only along `axis`.", {}, Arity::kList}},
          .outputs = {{"output", "Unless `axis` is the first, it takes the LoD of the first input that has one."}},
          .attrs = {{"axis", "A negative one counts from the end.", AttrType::kInt, int64_t{-1}}},
          .shape = JoinedShape,
          .kernels = MovingKernels(RunConcat),
          .gradient = ConcatGradient};
}

Shape PartShape(const ShapeContext& ctx) {
  ctx.Expect("output@GRAD", JoinedShape(ctx));
  return ctx.Input("values", ctx.Attr<int64_t>("index"));
}

void RunConcatGrad(KernelContext& ctx) {
  Tensor& gradient = ctx.Output("value@GRAD");
  if (gradient.size() == 0) return;
  const int64_t axis = JoinedAxis(ctx, gradient.shape());
  int64_t start = 0;
  for (int64_t part = 0; part < ctx.Attr<int64_t>("index"); ++part) {
    start += ByteRows(ctx.Input("values", part), axis).cols();
  }
  const MatrixView to = ByteRows(gradient, axis);
  CopyRows(ByteRows(ctx.Input("output@GRAD"), axis).Cols(start, start + to.cols()), to);
}

OpDef ConcatGradOp() {
  OpDef forward = ConcatOp();
  return {.name = "ConcatGrad",
          .doc = "The gradient of one input of `Concat`.",
          .inputs = {forward.inputs[0], {"output@GRAD", "In the shape of the joined tensors."}},
          .outputs = {{"value@GRAD", "In the shape of `values[index]`."}},
          .attrs = {forward.attrs[0], {"index", "Which of `values` it is for.", AttrType::kInt, std::nullopt, 0}},
          .shape = PartShape,
          .kernels = MovingKernels(RunConcatGrad)};
}

// Returns the attribute `shape`, with its unknown size filled in if the number of elements is known.
Shape NewShape(const ShapeContext& ctx) {
  const auto& wanted = ctx.Attr<Shape>("shape");
  std::vector<int64_t> sizes(wanted.sizes().begin(), wanted.sizes().end());
  if (!wanted.has_rank() || std::ranges::count(sizes, kUnknown) > 1) {
    throw ctx.Error("expected at most one size of the attribute shape to be left open, got ", wanted);
  }
  const int64_t count = ctx.Input("x").ElementCount();
  if (const auto open = std::ranges::find(sizes, kUnknown); open != sizes.end()) {
    *open = 1;
    const int64_t others = Shape(sizes).ElementCount();
    if (others == 0) throw ctx.Error("the open size of ", wanted, " could be anything, since another size is 0");
    *open = count == kUnknown ? kUnknown : count / others;
  }
  Shape shape(sizes);
  if (!MayEqual(shape.ElementCount(), count)) throw ctx.Error("cannot give x ", ctx.Input("x"), " the shape ", wanted);
  return shape;
}

// The result is a copy, so that a later update of a variable does not change it.
void RunReshape(KernelContext& ctx) {
  const Tensor& x = ctx.Input("x");
  Tensor& y = ctx.Output("y");
  if (x.size() > 0) CopyRows(ByteRows(x, 0), ByteRows(y, 0));
  InheritLod(x, y);
}

void ReshapeGradient(GradientBuilder& g) {
  if (!g.Wants("x")) return;
  g.Accumulate("x", g.graph().Apply("ReshapeLike", {{"x", g.OutputGradient("y")}, {"like", g.Input("x")}}));
}

OpDef ReshapeOp() {
  return {.name = "Reshape",
          .doc = "Copies a tensor's elements, in their order, into another shape.",
          .inputs = {{"x", "Any shape."}},
          .outputs = {{"y", "It keeps the LoD if it keeps the number of rows."}},
          .attrs = {{"shape", "One size may be -1, and then follows from the number of elements.", AttrType::kShape}},
          .shape = NewShape,
          .kernels = MovingKernels(RunReshape),
          .gradient = ReshapeGradient};
}

Shape LikeShape(const ShapeContext& ctx) {
  const Shape& like = ctx.Input("like");
  if (!MayEqual(ctx.Input("x").ElementCount(), like.ElementCount())) {
    throw ctx.Error("cannot give x ", ctx.Input("x"), " the shape ", like);
  }
  return like;
}

OpDef ReshapeLikeOp() {
  return {.name = "ReshapeLike",
          .doc = "Works like `Reshape`, with the shape of another tensor.",
          .inputs = {{"x", "Any shape."}, {"like", "Only its shape and LoD matter."}},
          .outputs = {{.name = "y", .doc = "In the shape of `like`.", .lod_from = "like"}},
          .shape = LikeShape,
          .kernels = MovingKernels(RunReshape),
          .gradient = ReshapeGradient};
}

}  // namespace

std::vector<KernelDef> MovingKernels(void (*run)(KernelContext&)) {
  return {
      {DType::kFloat32, run}, {DType::kFloat64, run}, {DType::kInt8, run}, {DType::kInt32, run}, {DType::kInt64, run}};
}

std::vector<OpDef> LayoutOps() { return {ConcatOp(), ConcatGradOp(), ReshapeOp(), ReshapeLikeOp()}; }

}  // namespace walnut::ops
