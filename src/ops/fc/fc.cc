#include "ops/fc/fc.h"

#include "core/errors.h"
#include "kernels/parallel_matmul.h"
#include "ops/common/definitions.h"
#include "ops/fc/onednn.h"
#include "ops/network/network_ops.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

using kernels::Operand;
using kernels::Transposed;

void CheckLibrary(const ShapeContext& ctx) {
  if (!ctx.Attr<bool>("use_mkldnn") || ctx.InputType("Input") != DType::kFloat32 || HasOneDnn()) return;
  throw Unimplemented(
      "use_mkldnn needs oneDNN, and this build of Walnut has none. Set it to false for the same results, or install "
      "oneDNN (on Debian, libdnnl-dev) and build with -DWALNUT_WITH_ONEDNN=ON");
}

// Returns how many of Input's leading axes count rows, or kUnknown if that depends on a rank that is unknown.
int64_t RowAxes(const OpContext& ctx, const Shape& input) {
  if (const int64_t given = ctx.Attr<int64_t>("in_num_col_dims"); given > 0) return given;
  if (!input.has_rank()) return kUnknown;
  return input.rank() == 3 ? 2 : 1;
}

// Returns O, as far as W tells it. `row` is the shape of one row of Input.
int64_t CheckWeights(const ShapeContext& ctx, const Shape& row) {
  const Shape& x = ctx.Input("Input");
  const Shape& w = ctx.Input("W");
  if (!w.MayHaveRank(2) && !w.MayHaveRank(4)) throw ctx.Error("expected W to be [I,O] or [O,C,H,W], got ", w);
  const bool is_filter = w.rank() == 4;
  if (is_filter && row.rank() == 3 && !MayEqual(row, w.Slice(1))) {
    throw ctx.Error("expected Input and W to end in the same three sizes, got ", x, " and ", w);
  }
  const int64_t given = row.ElementCount();
  const int64_t taken = is_filter ? w.Slice(1).ElementCount() : w[0];
  if (!MayEqual(given, taken)) {
    throw ctx.Error("expected W to take the ", given, " elements in a row of Input ", x, ", got ", w, ", which takes ",
                    taken, x.rank() == 3 ? "; in_num_col_dims sets where a row starts" : "");
  }
  return w[is_filter ? 0 : 1];
}

Shape OutShape(const ShapeContext& ctx) {
  CheckLibrary(ctx);
  const Shape& x = ctx.Input("Input");
  if (x.has_rank() && (x.rank() < 2 || x.rank() > 4)) {
    throw ctx.Error("expected Input to be [N,I], [N,T,I] or [N,C,H,W], got ", x);
  }
  const int64_t row_axes = RowAxes(ctx, x);
  if (row_axes >= (x.has_rank() ? x.rank() : 4)) {
    throw ctx.Error("expected in_num_col_dims to be below the rank of Input ", x, ", got ", row_axes);
  }
  Shape row = {CheckWeights(ctx, x.has_rank() ? x.Slice(row_axes) : x)};
  if (ctx.Has("Bias")) {
    const Shape& bias = ctx.Input("Bias");
    if (!MayEqual(bias, row) && !MayEqual(bias, {1, row[0]})) {
      throw ctx.Error("expected Bias to be ", row, " or ", Shape{1, row[0]}, ", got ", bias);
    }
    if (bias.has_rank()) row = Merge(row, bias.Slice(bias.rank() - 1));
  }
  if (row_axes == kUnknown) return Shape::Unknown();
  return Concat(x.has_rank() ? x.Slice(0, row_axes) : Shape(std::vector(row_axes, kUnknown)), row);
}

// Views a tensor that has Input's leading axes as a matrix, with those axes as its rows.
template <typename T>
MatrixView<T> AsFcRows(const KernelContext& ctx, Tensor tensor) {
  return SplitAt<T>(tensor, RowAxes(ctx, ctx.Input("Input").shape()));
}

OutputShapes GradientShapes(const ShapeContext& ctx) {
  ctx.Expect("Out@GRAD", OutShape(ctx));
  return {ctx.Input("Input"), ctx.Input("W"), ctx.Has("Bias") ? ctx.Input("Bias") : Shape::Unknown()};
}

// W as [I, O].
template <typename T>
Operand<T> Weights(const KernelContext& ctx) {
  return {ctx.InputMatrix<T>("W"), ctx.Input("W").rank() == 4};
}

template <typename T>
using Product = void (*)(Operand<T> a, Operand<T> b, MatrixView<T> out, std::span<const T> bias);

template <typename T, Product<T> kMultiply = kernels::ParallelMatMul<T>>
void RunFc(KernelContext& ctx) {
  const std::span<const T> bias = ctx.Has("Bias") ? ctx.InputFlat<T>("Bias") : std::span<const T>();
  kMultiply(AsFcRows<T>(ctx, ctx.Input("Input")), Weights<T>(ctx), AsFcRows<T>(ctx, ctx.Output("Out")), bias);
  const std::span out = ctx.OutputFlat<T>("Out");
  ActivateInParallel<T>(ActivationOf(ctx, "activation_type"), out, out);
}

template <typename T, Product<T> kMultiply = kernels::ParallelMatMul<T>>
void RunFcGrad(KernelContext& ctx) {
  const MatrixView<const T> x = AsFcRows<T>(ctx, ctx.Input("Input"));
  const MatrixView<const T> g = AsFcRows<T>(ctx, ctx.Input("Out@GRAD"));
  const Operand<T> w = Weights<T>(ctx);
  if (ctx.Wants("Input@GRAD")) kMultiply(g, Transposed(w), AsFcRows<T>(ctx, ctx.Output("Input@GRAD")), {});
  if (ctx.Wants("W@GRAD")) {
    const auto [left, right] = w.transposed() ? std::pair(g, x) : std::pair(x, g);
    kMultiply(Transposed(left), right, ctx.OutputMatrix<T>("W@GRAD"), {});
  }
  if (ctx.Wants("Bias@GRAD")) kernels::SumRows(g, ctx.OutputFlat<T>("Bias@GRAD"));
}

void FcGradient(GradientBuilder& g) {
  std::vector<Argument<Value>> inputs = g.Inputs();
  inputs.emplace_back("Out@GRAD",
                      BeforeActivation(ActivationOf(g, "activation_type"), g.Output("Out"), g.OutputGradient("Out")));
  Attrs attrs = g.attrs();
  attrs.erase("activation_type");
  const Node gradients = g.graph().Apply("fc_grad", inputs, attrs);
  for (const std::string input : {"Input", "W", "Bias"}) {
    if (g.Wants(input)) g.Accumulate(input, gradients[input + "@GRAD"]);
  }
}

std::vector<InputDef> ForwardInputs() {
  return {{"Input", "[N, I], [N, T, I], or [N, C, H, W], which is read as [N, C·H·W]."},
          {"W", "[I, O], or [O, C, H, W], which stands for the transpose of [O, C·H·W]."},
          {.name = "Bias", .doc = "[O] or [1, O].", .arity = Arity::kOptional}};
}

AttrDef UseMkldnn() {
  return {.name = "use_mkldnn",
          .doc = "Multiplies float32 with oneDNN, which is `Unimplemented` in a build without it. float64 ignores it.",
          .type = AttrType::kBool,
          .default_value = false};
}

AttrDef InNumColDims() {
  return {
      "in_num_col_dims",
      "How many leading axes of `Input` count rows. The others make up a row. 0 stands for 2 at rank 3, and else 1.",
      AttrType::kInt, int64_t{0}, 0};
}

AttrDef ActivationType() {
  AttrDef attr = ActivationAttr();
  attr.name = "activation_type";
  attr.default_value = "none";
  return attr;
}

}  // namespace

OpDef FcOp() {
  return {.name = "fc",
          .doc = "A fully connected layer: `Out = activation(Input · W + Bias)`. Any size may be zero.",
          .inputs = ForwardInputs(),
          .outputs = {{.name = "Out", .doc = "[N, O], or [N, T, O].", .lod_from = "Input"}},
          .attrs = {UseMkldnn(), InNumColDims(), ActivationType()},
          .shape = OutShape,
          .kernels = {{DType::kFloat32, RunFc<float>},
                      {DType::kFloat64, RunFc<double>},
                      {DType::kFloat32, RunFc<float, OneDnnMatMul>, "oneDNN", "use_mkldnn"}},
          .gradient = FcGradient};
}

OpDef FcGradOp() {
  std::vector<InputDef> inputs = ForwardInputs();
  inputs.push_back({.name = "Out", .doc = "Accepted, and not used.", .arity = Arity::kOptional});
  inputs.push_back({"Out@GRAD", "G, in the shape of `Out`: the gradient before any activation."});
  return {.name = "fc_grad",
          .doc = "The gradients of `fc`. Each has the shape and layout of its own input.",
          .inputs = inputs,
          .outputs = {{.name = "Input@GRAD", .doc = "`G · Wᵀ`.", .optional = true, .lod_from = "Input"},
                      {.name = "W@GRAD", .doc = "`Inputᵀ · G`.", .optional = true},
                      {.name = "Bias@GRAD", .doc = "The sum of the rows of G.", .paired_with = "Bias"}},
          .attrs = {UseMkldnn(), InNumColDims()},
          .shape = GradientShapes,
          .kernels = {{DType::kFloat32, RunFcGrad<float>},
                      {DType::kFloat64, RunFcGrad<double>},
                      {DType::kFloat32, RunFcGrad<float, OneDnnMatMul>, "oneDNN", "use_mkldnn"}}};
}

}  // namespace walnut::ops
