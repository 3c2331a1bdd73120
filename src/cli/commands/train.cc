#include "cli/command.h"

namespace walnut::cli {
namespace {

Status RunTrain(const Invocation& invocation, Console& console) {
  console.Show(jobs::TrainModel(jobs::LogFiles(invocation.Paths("LOG")), invocation.options).summary, invocation);
  return kSuccess;
}

}  // namespace

Command TrainCommand() {
  return {.name = "train",
          .summary = "Tune and fit a model on a log.",
          .usages = {"LOG... -o MODEL [options]"},
          .details =
              "A LOG is a file, a folder, a database, or - for standard input. Its form and columns are found unaided. "
              "Settings are chosen on held-out events, and one that you give stays fixed; then the model is "
              "fitted on the whole log.",
          .examples = {"walnut train events.csv -o model.walnut",
                       "walnut train ratings.csv --min-value 4 --items movies.csv -o model.walnut --report model.html",
                       "walnut train shop/ --event-weights view=1,buy=5 --half-life 14d -o model.walnut"},
          .job = jobs::Job::kTrain,
          .arguments = {{.name = "LOG", .takes = Takes::kMany, .required = true}, kJsonFlag},
          .run = RunTrain};
}

}  // namespace walnut::cli
