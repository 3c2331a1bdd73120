// Every operator that Walnut brings. A family is a folder here, with one function that lists its definitions.

#include "graph/builtin_ops.h"
#include "ops/fc/fc.h"
#include "ops/lookup/lookup.h"
#include "ops/network/network_ops.h"
#include "ops/rnn/rnn_ops.h"
#include "ops/trainer/ref_by_trainer_id.h"
#include "ops/training/embeddings.h"
#include "ops/training/training_ops.h"
#include "ops/wals/wals_ops.h"

namespace walnut::graph {

std::vector<OpDef> BuiltinOps() {
  std::vector<OpDef> all;
  const auto add = [&](std::vector<OpDef> family) {
    for (OpDef& def : family) all.push_back(std::move(def));
  };
  add({ops::PartialLhsAndRhsOp(), ops::MaskedMatmulOp(), ops::MaskedMatmulGradOp()});
  add({ops::RefByTrainerIdOp()});
  add({ops::FcOp(), ops::FcGradOp(), ops::FcInt8Op()});
  add({ops::RnnStepOp(), ops::RnnStepGradOp(), ops::RnnSequenceOp(), ops::RnnSequenceGradOp()});
  add({ops::BidirectionalRnnSequenceOp()});
  add(ops::BroadcastingOps());
  add(ops::ArithmeticOps());
  add(ops::RowOps());
  add(ops::LayerOps());
  add(ops::ActivationOps());
  add(ops::LayoutOps());
  add({ops::TransposeOp(), ops::MatMulOp()});
  add(ops::TopKOps());
  add(ops::SequencePoolOps());
  add({ops::SoftmaxCrossEntropyOp(), ops::SigmoidCrossEntropyOp(), ops::ListSoftmaxCrossEntropyOp()});
  add(ops::UpdateOps());
  add(ops::TableCreatorOps());
  add(ops::TableAccessOps());
  add(ops::TableInitializerOps());
  add(ops::EmbeddingOps());
  add(ops::TableUpdateOps());
  return all;
}

}  // namespace walnut::graph
