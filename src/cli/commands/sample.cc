#include "cli/command.h"
#include "cli/signals.h"

namespace walnut::cli {
namespace {

Status RunSample(const Invocation& invocation, Console& console) {
  try {
    const jobs::Summary summary = jobs::Sample(invocation.options);
    if (invocation.options.output != kStandardOutput) console.Show(summary, invocation);
  } catch (const Error&) {
    if (!Signals::pipe_was_closed()) throw;
  }
  return kSuccess;
}

}  // namespace

Command SampleCommand() {
  return {.name = "sample",
          .summary = "Write a synthetic log to try things on.",
          .usages = {"-o LOG [options]"},
          .details =
              "A year of listening, as CSV with the columns user,item,time. Each user leans towards a few "
              "genres, and an item's name shows its own, as in jazz-12. `-o -` writes to standard output.",
          .examples = {"walnut sample -o events.csv --users 5000 --events 200000"},
          .job = jobs::Job::kSample,
          .run = RunSample};
}

}  // namespace walnut::cli
