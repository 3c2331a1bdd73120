#include "ops/fc/fc.h"

#include "core/errors.h"
#include "kernels/packed_layer.h"
#include "kernels/parallel_matmul.h"
#include "ops/common/definitions.h"
#include "ops/fc/layout.h"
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

Shape OutShape(const ShapeContext& ctx) {
  CheckLibrary(ctx);
  return FcOutShape(ctx);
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
  kMultiply(AsFcRows<T>(ctx, ctx.Input("Input")), Weights<T>(ctx), AsFcRows<T>(ctx, ctx.Output("Out")), BiasOf<T>(ctx));
  const std::span out = ctx.OutputFlat<T>("Out");
  ActivateInParallel<T>(ActivationOf(ctx, "activation_type"), out, out);
}

// A graph's constant weights are packed in the first run, and kept.
template <typename T>
void RunFcPackingConstants(KernelContext& ctx) {
  using Packed = kernels::PackedMatrix<T>;
  if (!ctx.IsConstant("W")) return RunFc<T>(ctx);
  const Packed& weights = ctx.State<Packed>([&] { return Packed(Weights<T>(ctx)); });
  kernels::ApplyLayer<T>(AsFcRows<T>(ctx, ctx.Input("Input")), weights, BiasOf<T>(ctx),
                         ActivationOf(ctx, "activation_type"), AsFcRows<T>(ctx, ctx.Output("Out")));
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

AttrDef UseMkldnn() {
  return {.name = "use_mkldnn",
          .doc = "Multiplies float32 with oneDNN, which is `Unimplemented` in a build without it. float64 ignores it.",
          .type = AttrType::kBool,
          .default_value = false};
}

}  // namespace

OpDef FcOp() {
  return {.name = "fc",
          .doc =
              "A fully connected layer: `Out = activation(Input · W + Bias)`. Any size may be zero. Weights that "
              "are a constant of a graph are packed once.",
          .inputs = FcInputs(),
          .outputs = {{.name = "Out", .doc = "[N, O], or [N, T, O].", .lod_from = "Input"}},
          .attrs = {UseMkldnn(), InNumColDims(), ActivationType()},
          .shape = OutShape,
          .kernels = {{DType::kFloat32, RunFcPackingConstants<float>},
                      {DType::kFloat64, RunFcPackingConstants<double>},
                      {DType::kFloat32, RunFc<float, OneDnnMatMul>, "oneDNN", "use_mkldnn"}},
          .gradient = FcGradient};
}

OpDef FcGradOp() {
  std::vector<InputDef> inputs = FcInputs();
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
