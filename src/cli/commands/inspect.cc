#include "cli/command.h"

namespace walnut::cli {
namespace {

Status RunInspect(const Invocation& invocation, Console& console) {
  const std::vector<std::filesystem::path> files = invocation.Paths("FILE");
  if (files.size() == 1 && IsMeantAsModel(files[0])) {
    console.Show(jobs::InspectModel(Model::Load(files[0])), invocation);
  } else {
    console.Show(jobs::InspectLog(jobs::LogFiles(files), invocation.options), invocation);
  }
  return kSuccess;
}

}  // namespace

Command InspectCommand() {
  return {.name = "inspect",
          .summary = "Show how a log is understood, or what a model holds.",
          .usages = {"LOG... [options]", "MODEL [--json]"},
          .details =
              "For a log: its form, the columns chosen, its counts, and the rows skipped with their reasons. "
              "For a model: its sizes and settings, after a check of every byte.",
          .examples = {"walnut inspect events.csv", "walnut inspect model.walnut --json"},
          .job = jobs::Job::kInspect,
          .arguments = {{.name = "FILE", .takes = Takes::kMany, .required = true}, kJsonFlag},
          .run = RunInspect};
}

}  // namespace walnut::cli
