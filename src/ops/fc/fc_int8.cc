#include "kernels/packed_layer.h"
#include "ops/fc/fc.h"
#include "ops/fc/layout.h"
#include "ops/rnn/checks.h"

namespace walnut::ops {
namespace {

Shape Int8OutShape(const ShapeContext& ctx) {
  Shape out = FcOutShape(ctx);
  ctx.Expect("W_scale", {});
  const Shape& w = ctx.Input("W");
  CheckInt8Columns("W", w.rank() == 4 ? w.Slice(1).ElementCount() : w[0]);
  return out;
}

void RunFcInt8(KernelContext& ctx) {
  const MatrixView out = AsFcRows<float>(ctx, ctx.Output("Out"));
  if (out.empty()) return;
  const auto pack = [&] {
    return kernels::PackedInt8({ctx.InputMatrix<int8_t>("W"), ctx.InputScalar<float>("W_scale")},
                               /*transposed=*/ctx.Input("W").rank() == 2);
  };
  WithPrepared(ctx, ctx.IsConstant("W") && ctx.IsConstant("W_scale"), pack, [&](const kernels::PackedInt8& weights) {
    kernels::ApplyLayer(AsFcRows<float>(ctx, ctx.Input("Input")), weights, BiasOf<float>(ctx),
                        ActivationOf(ctx, "activation_type"), out);
  });
}

}  // namespace

OpDef FcInt8Op() {
  std::vector<InputDef> inputs = FcInputs();
  inputs[1].type = DType::kInt8;
  inputs.insert(inputs.begin() + 2, {"W_scale", "A scalar. A weight is its int8 value times this."});
  return {.name = "fc_int8",
          .doc =
              "`fc` with int8 weights. It quantises each row of `Input` and sums exactly, as the hybrid `RnnBatchStep` "
              "does, and has no gradient. Weights that are constants of a graph are packed once, and others in every "
              "call.",
          .inputs = inputs,
          .outputs = FcOp().outputs,
          .attrs = {InNumColDims(), ActivationType()},
          .shape = Int8OutShape,
          .kernels = {{DType::kFloat32, RunFcInt8}}};
}

}  // namespace walnut::ops
