#include "jobs/options.h"

#include <algorithm>

#include "core/errors.h"
#include "jobs/option_table.h"
#include "jobs/parse.h"

namespace walnut::jobs {
namespace {

using enum OptionGroup;

std::vector<OptionGroup> GroupsOf(Job job) {
  switch (job) {
    case Job::kSample:
      return {kOutput, kSample, kSeed, kThreads};
    case Job::kInspect:
      return {kColumns, kSignals, kForm, kThreads};
    case Job::kTrain:
      return {kOutput, kTraining, kKindTraining, kKindAnswers, kItems, kUsers,  kFeatures,
              kReport, kColumns,  kSignals,      kForm,        kSeed,  kThreads};
    case Job::kRecommend:
      return {kPage, kList, kSeen, kOwn, kShow, kRules, kKindAnswers, kThreads};
    case Job::kPredict:
      return {kKindAnswers, kColumns, kForm, kThreads};
    case Job::kSimilar:
    case Job::kTogether:
      return {kPage, kList, kShow, kRules, kThreads};
    case Job::kAudience:
      return {kPage, kList, kSeen, kThreads};
    case Job::kRank:
      return {kShow, kKindAnswers, kThreads};
    case Job::kHistory:
      return {kShow};
    case Job::kExplain:
    case Job::kServe:
      return {kKindAnswers, kThreads};
    case Job::kEvaluate:
      return {kScoring,     kList,  kSeen,  kOwn,      kRules,   kReport,  kSplit, kTraining, kKindTraining,
              kKindAnswers, kItems, kUsers, kFeatures, kColumns, kSignals, kForm,  kSeed,     kThreads};
    case Job::kRetrain:
      return {kOutput, kRetraining, kItems, kReplacing, kUsers, kColumns, kSignals, kForm, kSeed, kThreads};
    case Job::kUpdate:
      return {kOutput, kItems, kReplacing, kUsers, kColumns, kSignals, kForm, kThreads};
    case Job::kForget:
    case Job::kExport:
      return {kOutput, kThreads};
  }
  return {};
}

bool IsForReading(const Option& option) {
  return option.group == kColumns || option.group == kSignals || option.group == kForm;
}

}  // namespace

std::vector<const Option*> OptionsOf(Job job) {
  std::vector<const Option*> options;
  for (const OptionGroup group : GroupsOf(job)) {
    for (const Option& option : OptionTable()) {
      if (option.group == group) options.push_back(&option);
    }
  }
  return options;
}

const Option& FindOption(Job job, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Option* option : OptionsOf(job)) {
    if (option->name == name) return *option;
    names.push_back(option->name);
  }
  const std::string_view nearest = Nearest(name, names);
  throw UsageError(fmt::format("there is no option {} here{}", Quoted(name),
                               nearest.empty() ? "" : fmt::format("; did you mean {}?", nearest)));
}

std::string FlagOf(const Option& option) {
  std::string name(option.name);
  std::ranges::replace(name, '_', '-');
  return (name.size() == 1 ? "-" : "--") + name;
}

std::string_view HeadingOf(const Option& option) {
  if (!option.heading.empty()) return option.heading;
  switch (option.group) {
    case kTraining:
      return "Training";
    case kItems:
    case kReplacing:
    case kUsers:
      return "Titles and attributes";
    case kFeatures:
      return "Features";
    case kRules:
      return "Rules";
    case kSplit:
      return "Holding out";
    case kReport:
      return "Report";
    case kColumns:
      return "Columns (found unaided)";
    case kSignals:
      return "What counts";
    case kForm:
      return "The file's form (found unaided)";
    case kSeed:
    case kThreads:
      return "Running";
    default:
      return "Options";
  }
}

void Options::Set(const Option& option, std::span<const std::string> texts) {
  if (!option.is_list() && texts.size() != 1) {
    throw UsageError(fmt::format("{} takes one value, got {}", FlagOf(option), texts.size()));
  }
  if (option.name == "only" && !list.only) list.only.emplace();  // An empty list allows nothing.
  for (const std::string& text : texts) {
    try {
      option.set(*this, text);
    } catch (const UsageError& expected) {
      throw UsageError(fmt::format("{} takes {}; got {}", FlagOf(option), expected.what(), Quoted(text)));
    }
    if (option.type != OptionType::kIds) given_.emplace_back(&option, text);
  }
}

void Options::TakeSettingsFrom(const Model& model) {
  settings_source = model.info();
  train.settings_from = model.info().settings;
}

const Option* Options::FirstGiven(OptionGroup group) const {
  const auto found = std::ranges::find(given_, group, [](const auto& given) { return given.first->group; });
  return found == given_.end() ? nullptr : found->first;
}

ReadOptions Options::ReadOptionsOver(ReadOptions base) const {
  Options merged;
  merged.read = std::move(base);
  for (const auto& [option, text] : given_) {  // A new list replaces the old one as a whole.
    if (option->name == "event_weights") merged.read.event_weights.clear();
    if (option->name == "hide_events") merged.read.hide_events.clear();
  }
  for (const auto& [option, text] : given_) {
    if (IsForReading(*option)) option->set(merged, text);
  }
  return merged.read;
}

}  // namespace walnut::jobs
