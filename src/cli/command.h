// Describes a command: its arguments, its help text and its function. The parser and the help both read this.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/console.h"
#include "jobs/options.h"

namespace walnut::cli {

enum Status { kSuccess = 0, kFailure = 1, kWrongCall = 2, kWorseModel = 3 };

enum class Takes { kNothing, kOne, kMany };

// An operand, such as MODEL, or a flag that belongs to the command itself, such as --user or --format. All other flags
// are options of the command's job.
struct Argument {
  std::string_view name;
  Takes takes = Takes::kOne;
  std::string_view value;  // The placeholder for the flag's value in the help.
  std::string_view help;
  bool required = false;

  bool is_flag() const { return name.starts_with('-'); }
};

// A parsed command line.
struct Invocation {
  jobs::Options options;
  std::map<std::string_view, std::vector<std::string>> given;  // Keyed by Argument::name.

  bool Has(std::string_view name) const { return given.contains(name); }
  const std::string& One(std::string_view name) const { return given.at(name).back(); }
  std::vector<std::string> All(std::string_view name) const;
  std::vector<std::filesystem::path> Paths(std::string_view name) const;

  // Throws UsageError unless exactly one of these was given.
  void RequireOneOf(const std::vector<std::string_view>& names) const;
};

struct Command {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string_view> usages;  // Each omits the leading "walnut NAME".
  std::string_view details;
  std::vector<std::string_view> examples;
  std::optional<jobs::Job> job;  // The command takes this job's options. An `output` option is required.
  std::vector<Argument> arguments;
  std::function<Status(const Invocation&, Console&)> run;
};

inline constexpr Argument kModelOperand = {.name = "MODEL", .required = true};
inline constexpr Argument kJsonFlag = {"--json", Takes::kNothing, "", "Print the summary as one JSON object."};

// Whether the file has a model's extension or a model's first bytes. Either suffices, so that a damaged model is not
// read as a log.
inline bool IsMeantAsModel(const std::filesystem::path& file) {
  return file.extension() == ".walnut" || (std::filesystem::is_regular_file(file) && Model::IsModelFile(file));
}

Command SampleCommand();
Command InspectCommand();
Command TrainCommand();
Command RecommendCommand();
Command PredictCommand();
Command SimilarCommand();
Command TogetherCommand();
Command AudienceCommand();
Command RankCommand();
Command HistoryCommand();
Command ExplainCommand();
Command EvaluateCommand();
Command UpdateCommand();
Command RetrainCommand();
Command ForgetCommand();
Command ExportCommand();
Command ServeCommand(const std::vector<std::string>& own_command);
Command OpsCommand();

}  // namespace walnut::cli
