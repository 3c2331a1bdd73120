#include "cli/command.h"
#include "cli/output_lock.h"

namespace walnut::cli {
namespace {

Status RunRetrain(const Invocation& invocation, Console& console) {
  const jobs::LogSource log = invocation.Has("LOG") ? jobs::LogFiles(invocation.Paths("LOG")) : nullptr;
  const io::FileLock turn = LockOutput(invocation, console);
  const auto [model, summary] = jobs::RetrainModel(Model::Load(invocation.One("MODEL")), log, invocation.options);
  console.Show(summary, invocation);
  return model ? kSuccess : kWorseModel;
}

}  // namespace

Command RetrainCommand() {
  return {.name = "retrain",
          .summary = "Train a model afresh from what it holds and from newer events, behind a gate.",
          .usages = {"MODEL [LOG...] -o MODEL [options]"},
          .details =
              "The old logs are not needed, and what the model already holds counts only once. A LOG may be a "
              "server's state folder. If the new model is significantly worse on recent events, or the events look "
              "poisoned, nothing is written and the exit status is 3.",
          .examples = {"walnut retrain model.walnut this-week.csv -o model.walnut"},
          .job = jobs::Job::kRetrain,
          .arguments = {kModelOperand, {.name = "LOG", .takes = Takes::kMany}, kJsonFlag},
          .run = RunRetrain};
}

}  // namespace walnut::cli
