#include "cli/command.h"
#include "jobs/cells.h"

namespace walnut::cli {
namespace {

Status RunExport(const Invocation& invocation, Console& console) {
  if (invocation.options.output == kStandardOutput) throw jobs::UsageError("-o must name a folder");
  for (const std::filesystem::path& file : Model::Load(invocation.One("MODEL")).Export(invocation.options.output)) {
    console.Print(jobs::Printable(file.string()) + "\n");
  }
  return kSuccess;
}

}  // namespace

Command ExportCommand() {
  return {.name = "export",
          .summary = "Write a model's factors as NumPy arrays, and its ids as lists.",
          .usages = {"MODEL -o FOLDER"},
          .details =
              "The ids are in the order of the arrays' rows. A pair's score is the dot product of its two "
              "rows. The files' names are printed.",
          .examples = {"walnut export model.walnut -o vectors"},
          .job = jobs::Job::kExport,
          .arguments = {kModelOperand},
          .run = RunExport};
}

}  // namespace walnut::cli
