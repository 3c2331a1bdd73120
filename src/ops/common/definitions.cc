#include "ops/common/definitions.h"

#include <utility>

#include "ops/rnn/checks.h"

namespace walnut::ops {

AttrDef ActivationAttr() {
  AttrDef attr = {.name = "activation", .doc = "What is applied to each unit's sum.", .type = AttrType::kString};
  for (const std::string_view name : kActivationNames) attr.allowed.emplace_back(std::string(name));
  return attr;
}

Activation ActivationOf(const OpContext& ctx, std::string_view attr) {
  return ParseActivation(ctx.Attr<std::string>(attr));
}

OutputDef GradientOutput(std::string name, std::string doc) {
  return {.name = std::move(name), .doc = std::move(doc), .optional = true, .differentiable = false};
}

int64_t SequenceCount(const ShapeContext& ctx, std::string_view input) {
  if (ctx.Input(input).rank() == 0) throw ctx.Error("expected ", input, " to have rows, got a scalar");
  const Tensor* rows = ctx.Known(input);
  if (rows == nullptr) return kUnknown;
  if (rows->lod().empty()) {
    throw ctx.Error("expected ", input,
                    " to have a LoD that groups its rows into sequences; for a single sequence, give it [[0,",
                    rows->shape()[0], "]]");
  }
  return std::ssize(rows->lod().back()) - 1;
}

void InheritLod(const Tensor& from, Tensor& to) {
  if (from.lod().empty() || !to.lod().empty() || to.rank() == 0 || to.shape()[0] != from.shape()[0]) return;
  to.set_lod(from.lod());
}

}  // namespace walnut::ops
