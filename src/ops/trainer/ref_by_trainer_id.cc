#include "ops/trainer/ref_by_trainer_id.h"

namespace walnut::ops {
namespace {

Shape ChosenShape(const ShapeContext& ctx) {
  ctx.Expect("TrainerId", {1});
  return Shape::Unknown();
}

void Choose(KernelContext& ctx) {
  const int64_t trainer = ctx.InputScalar<int64_t>("TrainerId");
  if (trainer < 0 || trainer >= ctx.Count("X")) {
    throw ctx.Error("expected TrainerId from 0 to ", ctx.Count("X") - 1, ", got ", trainer);
  }
  Tensor chosen = ctx.Input("X", trainer);
  chosen.set_lod({});
  ctx.SetOutput("Out", std::move(chosen));
}

}  // namespace

OpDef RefByTrainerIdOp() {
  return {.name = "ref_by_trainer_id",
          .doc =
              "Picks one trainer's tensor from a list, without a copy. Delay-compensated asynchronous SGD keeps a "
              "snapshot of each parameter for each trainer, and finds the right one with this.",
          .inputs = {{"X", "One tensor for each trainer. Their shapes may differ.", {}, Arity::kList},
                     {"TrainerId", "A position in `X`, [1].", DType::kInt64}},
          .outputs = {{.name = "Out", .doc = "`X[TrainerId]`, without its LoD.", .shares = "X"}},
          .shape = ChosenShape,
          .kernels = {
              {DType::kFloat32, Choose}, {DType::kFloat64, Choose}, {DType::kInt32, Choose}, {DType::kInt64, Choose}}};
}

}  // namespace walnut::ops
