#include "cli/command.h"
#include "core/errors.h"
#include "jobs/cells.h"
#include "models/kind.h"
#include "walnut/onnx.h"

namespace walnut::cli {
namespace {

constexpr Argument kExportFormatFlag = {"--format", Takes::kOne, "numpy|onnx",
                                        "A folder of arrays and lists (the default), or one ONNX file."};

Status RunExport(const Invocation& invocation, Console& console) {
  const std::string format = invocation.Has(kExportFormatFlag.name) ? invocation.One(kExportFormatFlag.name) : "numpy";
  if (format != "numpy" && format != "onnx")
    throw jobs::UsageError("--format takes numpy or onnx; got " + Quoted(format));
  const std::filesystem::path& output = invocation.options.output;
  if (output == kStandardOutput)
    throw jobs::UsageError(format == "onnx" ? "-o must name a file" : "-o must name a folder");
  if (!invocation.Has(kExportFormatFlag.name) && output.extension() == ".onnx") {
    console.Warn("This writes a folder of NumPy arrays. For an ONNX file, add --format onnx.");
  }
  std::error_code absent;
  if (std::filesystem::equivalent(output, invocation.One("MODEL"), absent)) {
    throw jobs::UsageError("-o names the model itself, which the export would replace");
  }

  const Model model = Model::Load(invocation.One("MODEL"));
  std::vector<std::filesystem::path> files = {output};
  if (format == "onnx") {
    ExportOnnx(output, model);
  } else {
    files = model.Export(output);
  }
  for (const std::filesystem::path& file : files) console.Print(jobs::Printable(file.string()) + "\n");
  console.Warn(models::KindOf(model.info().settings).export_note);
  return kSuccess;
}

}  // namespace

Command ExportCommand() {
  return {
      .name = "export",
      .summary = "Write a model for other programs, as NumPy arrays or as ONNX.",
      .usages = {"MODEL -o FOLDER", "MODEL --format onnx -o FILE"},
      .details =
          "The arrays are the factors and the seen items, and the ids are listed in the order of their rows. A "
          "pair's score is the dot product of its two rows. The ONNX model takes users and n, and gives the items "
          "and scores of their lists. The files' names are printed.",
      .examples = {"walnut export model.walnut -o vectors", "walnut export model.walnut --format onnx -o model.onnx"},
      .job = jobs::Job::kExport,
      .arguments = {kModelOperand, kExportFormatFlag},
      .run = RunExport};
}

}  // namespace walnut::cli
