#include "cli/command.h"
#include "graph/op_lists.h"
#include "walnut/op_docs.h"

namespace walnut::cli {
namespace {

Status RunOps(const Invocation& invocation, Console& console) {
  const std::vector<const OpDef*> ops =
      invocation.Has("NAME") ? std::vector{&FindOp(invocation.One("NAME"))} : AllOps();
  if (invocation.Has("--markdown")) {
    console.Print(graph::OpsReference(ops));
  } else {
    console.Print(invocation.Has("NAME") ? DescribeOp(*ops[0]) : graph::ListOps(ops));
  }
  return kSuccess;
}

}  // namespace

Command OpsCommand() {
  return {.name = "ops",
          .summary = "List the runtime's operators, or describe one.",
          .usages = {"[NAME] [--markdown]"},
          .details = "A description has the operator's inputs, outputs, attributes, kernels and gradient.",
          .examples = {"walnut ops MaskedMatmul"},
          .arguments = {{.name = "NAME"}, {"--markdown", Takes::kNothing, "", "Print the reference page."}},
          .run = RunOps};
}

}  // namespace walnut::cli
