// The one table of options. The command's flags and Python's keyword arguments both come from it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "walnut/error.h"
#include "walnut/evaluate.h"
#include "walnut/log.h"
#include "walnut/model.h"
#include "walnut/sample.h"
#include "walnut/split.h"
#include "walnut/train.h"

namespace walnut::jobs {

// A mistake in the call, and not in the data. The command exits with status 2 for it.
class UsageError : public Error {
 public:
  explicit UsageError(const std::string& message) : Error(ErrorCode::kInvalidArgument, message) {}
};

enum class Job {
  kSample,
  kInspect,
  kTrain,
  kRecommend,
  kPredict,
  kSimilar,
  kExplain,
  kEvaluate,
  kUpdate,
  kForget,
  kExport,
  kServe,
  kTogether,
  kAudience,
  kRank,
  kHistory,
  kRetrain,
};

// What an option's text looks like.
enum class OptionType {
  kSwitch,    // "true" or "false". On the command line it takes no value.
  kInteger,   // "64", also "1e6" or "10_000".
  kNumber,    // "0.01"
  kText,      // Anything, or one of the choices that Option::value lists.
  kDuration,  // "14d", "36h" or "none". The unit is required: s, m, h, d, w or y.
  kTime,      // "2024-03-01", "2024-03-01T12:00:00+01:00", or a number as in a log: seconds since 1970.
  kPath,      // A file.
  kModel,     // A model's file. A caller who holds the model sets the member of Options instead.
  kTable,     // A table's file. A caller who holds a frame sets the member of Options instead.
  kIds,       // Any number of texts, each an id.
  kPairs,     // Any number of texts, each such as "key=value". On the command line, each has its own flag.
};

// The headings under which options are listed. A job takes all of a group or none of it.
enum class OptionGroup {
  kOutput,
  kSample,
  kTraining,
  kKindTraining,  // The settings of a kind other than the default.
  kKindAnswers,   // Those of them that also apply to a trained model.
  kItems,
  kReplacing,
  kRetraining,
  kUsers,
  kFeatures,
  kPage,
  kList,   // The filters that name ids.
  kRules,  // The rules that only a list of items has.
  kShow,
  kSeen,
  kOwn,
  kScoring,
  kSplit,
  kReport,
  kColumns,
  kSignals,
  kForm,
  kSeed,
  kThreads,
};

class Options;

struct Option {
  std::string_view name;  // As Python spells it: "user_column".
  OptionType type;
  std::string value;  // What stands for the value in help: "COLUMN", or the choices, as in "cg|exact".
  std::string help;   // One sentence or two.
  OptionGroup group;
  std::function<void(Options& options, std::string_view text)> set;  // Options::Set calls this.
  std::string heading;  // Its heading in help, where that is not its group's.

  bool is_list() const { return type == OptionType::kIds || type == OptionType::kPairs; }
};

// Returns the job's options, in the order in which help lists them.
std::vector<const Option*> OptionsOf(Job job);

// Throws UsageError, with the nearest name, for an option that the job does not take.
const Option& FindOption(Job job, std::string_view name);

// Returns "--user-column", or "-n" for a name of one letter.
std::string FlagOf(const Option& option);

// Returns the heading under which help lists the option, such as "Training".
std::string_view HeadingOf(const Option& option);

// A job calls a source only after the checks that cost nothing, and at most twice.
using LogSource = std::function<Log(const ReadOptions&)>;
using ItemSource = std::function<ItemTable(const ReadOptions&)>;

// Everything that a user can ask of a job. Each member starts at its default.
class Options {
 public:
  // Parses and stores. A list adds to what it holds, and may be empty; any other option takes exactly one text. Throws
  // UsageError for a bad text, and what reading throws for a model or a list of ids, which are read at once.
  void Set(const Option& option, std::span<const std::string> texts);
  void Set(const Option& option, const std::string& text) { Set(option, {&text, 1}); }

  // Does what "settings_from" does, for a caller who holds the model.
  void TakeSettingsFrom(const Model& model);

  // Returns the first option of the group that was set, or null. Lists of ids are not recorded.
  const Option* FirstGiven(OptionGroup group) const;

  // Returns `base`, such as a model's later_read_options(), with the reading options that were set laid over it.
  ReadOptions ReadOptionsOver(ReadOptions base) const;

  std::filesystem::path output;  // Where a job that makes a model also saves it. If empty, it is not saved.
  int threads = 0;               // The caller opens a RunScope with this around the job.

  ReadOptions read;
  TrainOptions train;            // "settings_from" is train.settings_from.
  std::vector<ModelKind> kinds;  // Every model that "model" names. A single one is also train.model.
  SplitOptions split;
  EvaluateOptions evaluate;  // Its `against` stays null, because the member `against` here owns that model.
  ListOptions list;
  std::vector<std::string> show;  // For models::ShownColumns.
  SampleOptions sample;

  ItemSource items;
  std::filesystem::path items_file;  // Where `items` reads from, if that is a file.
  std::string items_id_column;
  std::string title_column;
  bool replace_items = false;
  ItemSource users;
  std::filesystem::path users_file;
  std::string users_id_column;
  std::optional<ModelInfo> settings_source;  // The model that "settings_from" names.
  std::filesystem::path catalogue;           // Where a sample's catalogue goes. If empty, it has none.

  bool retune = false;  // This and the next are as in RetrainOptions.
  bool force = false;

  std::optional<Model> against;
  std::filesystem::path report;
  bool report_users = false;

 private:
  std::vector<std::pair<const Option*, std::string>> given_;
};

}  // namespace walnut::jobs
