#include "cli/command.h"
#include "cli/output_lock.h"

namespace walnut::cli {
namespace {

Status RunUpdate(const Invocation& invocation, Console& console) {
  const jobs::LogSource log = invocation.Has("LOG") ? jobs::LogFiles(invocation.Paths("LOG")) : nullptr;
  const io::FileLock turn = LockOutput(invocation, console);
  console.Show(jobs::UpdateModel(Model::Load(invocation.One("MODEL")), log, invocation.options).summary, invocation);
  return kSuccess;
}

}  // namespace

Command UpdateCommand() {
  return {
      .name = "update",
      .summary = "Fold new events, users and items into a model, without a full training.",
      .usages = {"MODEL [LOG...] -o MODEL [options]"},
      .details =
          "The log is read as the training log was. Files and rows that the model already holds count "
          "only once, so it is safe to run again. With --items and no log, only the titles and attributes change, "
          "and in a model with item features the new items come in as cold ones. A server's state folder also brings "
          "its changes to items, which win over --items.",
      .examples = {"walnut update model.walnut today.csv -o model.walnut"},
      .job = jobs::Job::kUpdate,
      .arguments = {kModelOperand, {.name = "LOG", .takes = Takes::kMany}, kJsonFlag},
      .run = RunUpdate};
}

}  // namespace walnut::cli
