#include "cli/command.h"
#include "cli/output_lock.h"

namespace walnut::cli {
namespace {

Status RunForget(const Invocation& invocation, Console& console) {
  if (!invocation.Has("--user") && !invocation.Has("--item"))
    throw jobs::UsageError("name what to forget with --user or --item");
  const io::FileLock turn = LockOutput(invocation, console);
  const Model model = Model::Load(invocation.One("MODEL"));
  console.Show(jobs::Forget(model, invocation.All("--user"), invocation.All("--item"), invocation.options).summary,
               invocation);
  return kSuccess;
}

}  // namespace

Command ForgetCommand() {
  return {.name = "forget",
          .summary = "Remove users or items from a model.",
          .usages = {"MODEL (--user ID... | --item ID...) -o MODEL [options]"},
          .details =
              "The ids leave the file, with their factors, events and attributes. An id that the model lacks "
              "gets a warning, so it is safe to run again.",
          .examples = {"walnut forget model.walnut --user 17 -o model.walnut"},
          .job = jobs::Job::kForget,
          .arguments = {kModelOperand,
                        {"--user", Takes::kMany, "ID", "The users to remove."},
                        {"--item", Takes::kMany, "ID", "The items to remove."},
                        kJsonFlag},
          .run = RunForget};
}

}  // namespace walnut::cli
