#include "jobs/flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <type_traits>

#include "jobs/parse.h"
#include "models/settings.h"

namespace walnut::jobs {
namespace {

template <typename Value>
Spelled Setting(std::string_view name, const Value& value) {
  const Option* option = &FindOption(Job::kTrain, name);
  if constexpr (std::is_enum_v<Value>) {
    return {option, std::string(models::NameOf(value))};
  } else {
    return {option, fmt::format("{}", value)};
  }
}

// What is left to the training has no flag.
std::vector<Spelled> SpellSequence(const Settings& settings) {
  const SequenceSettings& sequence = settings.sequence;
  std::vector<Spelled> spelled = {Setting("model", settings.model), Setting("factors", settings.factors)};
  const auto add_if_set = [&](std::string_view name, auto value) {
    if (value != 0) spelled.push_back(Setting(name, value));
  };
  add_if_set("epochs", settings.epochs);
  add_if_set("learning_rate", sequence.learning_rate);
  if (sequence.dropout) spelled.push_back(Setting("dropout", *sequence.dropout));
  add_if_set("history_length", sequence.history_length);
  add_if_set("batch_size", sequence.batch_size);
  spelled.push_back(Setting("softmax", sequence.softmax));
  add_if_set("negatives", sequence.negatives);
  spelled.push_back(Setting("precision", sequence.precision));
  spelled.push_back(Setting("seed", settings.seed));
  return spelled;
}

}  // namespace

std::vector<Spelled> Spell(const Settings& settings) {
  if (settings.model == ModelKind::kSequence) return SpellSequence(settings);
  const Spelled half_life = Setting("half_life", SpellDuration(settings.half_life_seconds));
  if (settings.model == ModelKind::kPopular) return {Setting("model", settings.model), half_life};
  std::vector<Spelled> spelled = {Setting("model", settings.model), Setting("feedback", settings.feedback),
                                  Setting("factors", settings.factors), Setting("epochs", settings.epochs),
                                  Setting("regularization", settings.regularization)};
  const bool has_weights = settings.feedback == Feedback::kImplicit;
  if (has_weights) spelled.push_back(Setting("unobserved_weight", settings.unobserved_weight));
  spelled.push_back(Setting("frequency_scaling", settings.frequency_scaling));
  if (has_weights) spelled.push_back(Setting("weighting", settings.weighting));
  spelled.push_back(half_life);
  if (has_weights) spelled.push_back(Setting("solver", settings.solver));
  spelled.push_back(Setting("seed", settings.seed));
  return spelled;
}

std::string RepeatFlags(const Settings& settings) {
  // What --no-tune gives anyway is left out, but for the numbers that a search always chooses.
  const bool is_sequence = settings.model == ModelKind::kSequence;
  const std::vector<Spelled> defaults =
      Spell(is_sequence ? models::DefaultSequenceSettings() : models::DefaultSettings(settings.feedback));
  std::string flags = is_sequence ? "--model sequence" : "--no-tune";
  for (const Spelled& setting : Spell(settings)) {
    const auto is_same = [&](const Spelled& other) {
      return other.option == setting.option && other.text == setting.text;
    };
    const std::string_view name = setting.option->name;
    const bool is_always_shown = name == "factors" || name == "epochs" || name == "regularization" ||
                                 name == (settings.feedback == Feedback::kExplicit ? "feedback" : "unobserved_weight");
    if (is_always_shown || std::ranges::none_of(defaults, is_same)) {
      flags += fmt::format(" {} {}", FlagOf(*setting.option), setting.text);
    }
  }
  return flags;
}

}  // namespace walnut::jobs
