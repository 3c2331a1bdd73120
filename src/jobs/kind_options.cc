#include "jobs/kind_options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "eval/wording.h"
#include "jobs/parse.h"
#include "models/kind.h"

namespace walnut::jobs {
namespace {

using models::KindDef;
using models::Setting;

std::vector<std::string_view> KindNames() {
  std::vector<std::string_view> names;
  for (const KindDef* kind : models::NamedKinds()) names.push_back(kind->name);
  return names;
}

void SetModels(Options& options, std::string_view text) {
  options.kinds.clear();
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find(',', begin), text.size());
    const size_t choice = ParseChoice(text.substr(begin, end - begin), KindNames());
    const ModelKind model = models::NamedKinds()[choice]->defaults.model;
    if (std::ranges::count(options.kinds, model) == 0) options.kinds.push_back(model);
    begin = end + 1;
  }
  options.train.model = options.kinds.size() == 1 ? std::optional(options.kinds[0]) : std::nullopt;
}

double ParseSetting(const Setting& setting, std::string_view text) {
  using enum Setting::Type;
  if (setting.type == kChoice) return static_cast<double>(ParseChoice(text, setting.choices));
  if (setting.type == kDuration) return ParseDuration(text);
  if (setting.type == kInteger) {
    const double most = std::min<double>(setting.most, std::numeric_limits<int>::max());
    return static_cast<double>(ParseInteger(text, static_cast<int64_t>(setting.least), static_cast<int64_t>(most)));
  }
  const double number = ParseNumber(text, setting.least, setting.most);
  if (!setting.Accepts(number)) throw UsageError("a number above 0");
  return number;
}

OptionType OptionTypeOf(const Setting& setting) {
  if (setting.type == Setting::Type::kInteger) return OptionType::kInteger;
  if (setting.type == Setting::Type::kDuration) return OptionType::kDuration;
  return setting.type == Setting::Type::kChoice ? OptionType::kText : OptionType::kNumber;
}

// The default kind's options stand under "Training", and each other kind has a heading of its own.
Option OwnedBy(const KindDef& owner, Option option) {
  if (owner.defaults.model == Settings().model) return option;
  if (option.group == OptionGroup::kTraining) option.group = OptionGroup::kKindTraining;
  option.heading = fmt::format("The {} model", owner.name);
  return option;
}

OptionGroup GroupOf(const Setting& setting) {
  if (models::OwnerOf(setting).Find(setting)->is_of_features()) return OptionGroup::kFeatures;
  return setting.applies_to_answers ? OptionGroup::kKindAnswers : OptionGroup::kTraining;
}

Option OptionFor(const Setting& setting) {
  return OwnedBy(models::OwnerOf(setting),
                 {.name = setting.name,
                  .type = OptionTypeOf(setting),
                  .value = setting.choices.empty() ? std::string(setting.placeholder)
                                                   : fmt::to_string(fmt::join(setting.choices, "|")),
                  .help = std::string(setting.help),
                  .group = GroupOf(setting),
                  .set = [&setting](Options& options, std::string_view text) {
                    setting.given.set(options.train, ParseSetting(setting, text));
                  }});
}

void SetCheckpointInterval(Options& options, std::string_view text) {
  options.train.checkpoint.every_seconds = ParseDuration(text);
  if (options.train.checkpoint.every_seconds == 0) throw UsageError("a duration above zero, such as 10m");
}

std::vector<Option> CheckpointOptionRows() {
  using enum OptionType;
  constexpr OptionGroup kGroup = OptionGroup::kTraining;
  return {{"checkpoint", kPath, "FILE", "Where a long training saves its progress. Default: MODEL.checkpoint.", kGroup,
           [](Options& o, std::string_view t) { o.train.checkpoint.path = ParsePath(t); }},
          {"checkpoint_every", kDuration, "60s", "How often it does so.", kGroup, SetCheckpointInterval},
          {"resume", kSwitch, "", "Go on from the checkpoint, to the result of an unbroken training.", kGroup,
           [](Options& o, std::string_view t) { o.train.checkpoint.resume = ParseSwitch(t); }}};
}

}  // namespace

Option ModelOption() {
  std::vector<std::string> phrases;
  for (const KindDef* kind : models::NamedKinds()) phrases.emplace_back(kind->help);
  phrases.front() = eval::Capitalised(phrases.front()) + " (the default)";
  phrases.back().insert(0, "or ");
  return {.name = "model",
          .type = OptionType::kText,
          .value = fmt::to_string(fmt::join(KindNames(), "|")),
          .help = fmt::format("{}. To evaluate several side by side, join them with commas.", fmt::join(phrases, ", ")),
          .group = OptionGroup::kTraining,
          .set = SetModels};
}

std::vector<Option> SettingOptions() {
  std::vector<Option> options;
  for (const Setting* setting : models::AllSettings()) options.push_back(OptionFor(*setting));
  for (Option& option : CheckpointOptionRows()) {
    options.push_back(OwnedBy(models::FirstKindWith(&KindDef::has_checkpoints), std::move(option)));
  }
  return options;
}

}  // namespace walnut::jobs
