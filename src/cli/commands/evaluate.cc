#include "cli/command.h"

namespace walnut::cli {
namespace {

jobs::Evaluated Evaluate(const Invocation& invocation) {
  const std::vector<std::filesystem::path> files = invocation.Paths("FILE");
  if (!invocation.Has("--test")) {
    if (IsMeantAsModel(files[0])) throw jobs::UsageError("name the log to test this model on with --test LOG");
    return jobs::EvaluateBySplit(jobs::LogFiles(files), invocation.options);
  }
  if (files.size() > 1) throw jobs::UsageError("--test goes with one model");
  return jobs::EvaluateModel(Model::Load(files[0]), jobs::LogFiles(invocation.Paths("--test")), invocation.options);
}

Status RunEvaluate(const Invocation& invocation, Console& console) {
  const auto [evaluation, summary] = Evaluate(invocation);
  console.Show(summary, invocation);
  return evaluation.against && evaluation.against->significantly_worse() ? kWorseModel : kSuccess;
}

}  // namespace

Command EvaluateCommand() {
  return {.name = "evaluate",
          .summary = "Score a model on events that it has not seen, beside baselines.",
          .usages = {"MODEL --test LOG... [options]", "LOG... [--split time|last|random] [options]"},
          .details =
              "Given only a log, this holds out part of it, trains on the rest as `walnut train` would, and "
              "scores that model. With --against, the exit status is 3 if the model is significantly worse "
              "than the earlier one.",
          .examples = {"walnut evaluate events.csv --report scores.html",
                       "walnut evaluate events.csv --split last --model wals,sequence,popular",
                       "walnut evaluate new.walnut --test today.csv --against old.walnut"},
          .job = jobs::Job::kEvaluate,
          .arguments = {{.name = "FILE", .takes = Takes::kMany, .required = true},
                        {"--test", Takes::kMany, "LOG", "The events to test on, read as the training log was."},
                        kJsonFlag},
          .run = RunEvaluate};
}

}  // namespace walnut::cli
