#include "jobs/flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <optional>

#include "jobs/parse.h"
#include "models/settings.h"

namespace walnut::jobs {
namespace {

using models::KindDef;
using models::KindSetting;
using models::Setting;

std::string_view FeedbackOf(const KindDef& kind) {
  return models::kFeedbackNames.at(static_cast<size_t>(kind.defaults.feedback));
}

// Returns nothing for a setting that the kind ignores, or whose value is left for the fit to choose.
std::optional<std::string> FlagText(const KindSetting& row, const Settings& settings) {
  const Setting& setting = *row.setting;
  const std::optional<double> value = setting.value.get(settings);
  if (row.is_ignored() || !row.AppliesTo(settings) || !value || !setting.Accepts(*value)) return std::nullopt;
  return setting.type == Setting::Type::kDuration ? SpellDuration(*value) : setting.Text(*value);
}

// Returns the names as one word of a shell command.
std::string ColumnList(std::span<const FeatureColumn> columns) {
  if (columns.empty()) return "none";
  std::string names;
  for (const FeatureColumn& column : columns) names += (names.empty() ? "" : ",") + column.name;
  const auto is_plain = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_' || byte == ','; };
  if (std::ranges::all_of(names, is_plain)) return names;
  std::string quoted = "'";
  for (const char byte : names) quoted += byte == '\'' ? std::string(R"('\'')") : std::string(1, byte);
  return quoted + "'";
}

}  // namespace

std::vector<SpelledSetting> Spell(const Settings& settings) {
  const KindDef& kind = models::KindOf(settings);
  std::vector<SpelledSetting> spelled = {{"model", std::string(kind.name)}};
  if (std::ranges::count(models::Kinds(), kind.name, &KindDef::name) > 1) {
    spelled.push_back({"feedback", std::string(FeedbackOf(kind))});
  }
  for (const KindSetting& row : kind.settings) {
    const bool is_number = row.setting->type != Setting::Type::kDuration && row.setting->type != Setting::Type::kChoice;
    if (const auto text = FlagText(row, settings)) spelled.push_back({row.setting->name, *text, is_number});
  }
  if (kind.is_seeded) spelled.push_back({"seed", std::to_string(settings.seed), true});
  return spelled;
}

std::string SelectingFlags(const KindDef& kind) {
  std::vector<std::string> flags;
  if (kind.defaults.model != Settings().model) flags.push_back(fmt::format("--model {}", kind.name));
  if (kind.defaults.feedback != Settings().feedback) flags.push_back(fmt::format("--feedback {}", FeedbackOf(kind)));
  return fmt::to_string(fmt::join(flags, " "));
}

std::string RepeatFlags(const ModelInfo& model) {
  const Settings& settings = model.settings;
  const KindDef& kind = models::KindOf(settings);
  std::vector<std::string> flags = {kind.shows_no_tune ? "--no-tune" : "", SelectingFlags(kind)};
  std::erase(flags, "");
  for (const KindSetting& row : kind.settings) {
    const std::optional<std::string> text = FlagText(row, settings);
    if (!text || (row.role != KindSetting::Role::kMain && text == FlagText(row, kind.defaults))) continue;
    flags.push_back(fmt::format("{} {}", row.setting->Flag(), *text));
  }
  if (!model.item_features.empty() || (kind.learns_items_unasked && !model.attribute_columns.empty())) {
    flags.push_back("--item-features " + ColumnList(model.item_features));
  }
  if (!model.user_features.empty()) flags.push_back("--user-features " + ColumnList(model.user_features));
  if (kind.is_seeded && settings.seed != kind.defaults.seed) flags.push_back(fmt::format("--seed {}", settings.seed));
  return fmt::to_string(fmt::join(flags, " "));
}

}  // namespace walnut::jobs
