#include "jobs/kinds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "jobs/flags.h"
#include "jobs/options.h"

namespace walnut::jobs {
namespace {

using models::KindDef;
using models::KindSetting;
using models::Setting;
using KindList = std::vector<const KindDef*>;

KindList KindsFor(std::span<const ModelKind> models, const TrainOptions& options) {
  KindList kinds;
  for (const ModelKind model : models) kinds.push_back(&KindFor(model, options));
  return kinds;
}

bool AnyTakes(const KindList& kinds, const Setting& setting) {
  return std::ranges::any_of(kinds, [&](const KindDef* kind) { return kind->Find(setting) != nullptr; });
}

// An option that was given to a kind that does not take it.
struct ForeignOption {
  std::string flag;
  const KindDef* owner;  // A kind that does take it.
};

// Clears the options for features, and returns the flag of one that was given, or an empty text.
std::string DropFeatureOptions(TrainOptions& options) {
  std::string flag;
  for (const KindSetting& row : models::FirstKindWith(&KindDef::learns_features).settings) {
    if (!row.is_of_features() || !row.setting->given.get(options)) continue;
    flag = row.setting->Flag();
    row.setting->given.set(options, std::nullopt);
  }
  if (std::exchange(options.users, nullptr) != nullptr) flag = "--users";
  if (!std::exchange(options.user_features, {}).value_or(FeatureChoice()).is_none()) flag = "--user-features";
  if (!std::exchange(options.item_features, {}).value_or(FeatureChoice()).is_none()) flag = "--item-features";
  return flag;
}

// Clears the options that none of the kinds takes, and returns the last of them.
std::optional<ForeignOption> DropForeign(const KindList& kinds, TrainOptions& options) {
  std::optional<ForeignOption> foreign;
  for (const Setting* setting : models::AllSettings()) {
    if (!setting->given.get(options) || AnyTakes(kinds, *setting)) continue;
    foreign = {setting->Flag(), &models::OwnerOf(*setting)};
    setting->given.set(options, std::nullopt);
  }
  if (std::ranges::none_of(kinds, &KindDef::has_checkpoints)) {
    const KindDef* owner = &models::FirstKindWith(&KindDef::has_checkpoints);
    if (!options.checkpoint.path.empty()) foreign = {"--checkpoint", owner};
    if (options.checkpoint.every_seconds != CheckpointOptions().every_seconds) foreign = {"--checkpoint-every", owner};
    if (options.checkpoint.resume) foreign = {"--resume", owner};
    options.checkpoint = {};
  }
  if (!options.settings_from) return foreign;
  const KindDef& source = KindFor(options.settings_from->model, options);
  // A model without settings would turn another kind's tuning off, and give nothing in its place.
  if (source.settings.empty() && std::ranges::count(kinds, &source) == 0) {
    options.settings_from.reset();
    return ForeignOption{"--settings-from with this model", &source};
  }
  for (const KindSetting& row : source.settings) {
    if (row.is_ignored() || row.is_of_features() || AnyTakes(kinds, *row.setting)) continue;
    options.settings_from.reset();
    return ForeignOption{"--settings-from with this model", &models::OwnerOf(*row.setting)};
  }
  return foreign;
}

}  // namespace

ModelKind ModelOf(const TrainOptions& options) {
  return options.model.value_or(options.settings_from.value_or(Settings()).model);
}

const KindDef& KindFor(ModelKind model, const TrainOptions& options) {
  const Feedback feedback = options.feedback.value_or(options.settings_from.value_or(Settings()).feedback);
  const KindDef* kind = models::FindKind(model, feedback);
  return kind != nullptr ? *kind : models::KindOf(model);
}

void RequireMeaningful(const TrainOptions& options, std::span<const ModelKind> models) {
  const KindList kinds = KindsFor(models, options);
  TrainOptions rest = options;
  if (const std::string flag = DropFeatureOptions(rest);
      !flag.empty() && std::ranges::none_of(kinds, &KindDef::learns_features)) {
    throw UsageError(fmt::format("{} goes with --model wals or blend; with {} the model learns no features", flag,
                                 SelectingFlags(*kinds.front())));
  }
  const std::optional<ForeignOption> foreign = DropForeign(kinds, rest);
  if (!foreign) return;
  if (foreign->owner->defaults.model != Settings().model) {
    throw UsageError(fmt::format("{} goes with --model {}", foreign->flag, foreign->owner->name));
  }
  throw UsageError(fmt::format("{} is for --model {}, and means nothing to the {} model", foreign->flag,
                               foreign->owner->name, kinds.front()->name));
}

bool NamesBaskets(const ReadOptions& read) { return !read.basket_column.empty() && read.basket_column != "none"; }

void RequireUseForBaskets(const ReadOptions& read, std::span<const ModelKind> models) {
  if (!NamesBaskets(read) || std::ranges::any_of(KindsFor(models, {}), &KindDef::keeps_baskets)) return;
  throw UsageError(fmt::format("--basket-column goes with {}; the {} model keeps no baskets",
                               models::FlagsOfKindsWith(&KindDef::keeps_baskets), models::KindOf(models.front()).name));
}

std::vector<std::string> WarnOfIdleSettings(const TrainOptions& options, std::span<const ModelKind> models) {
  const KindList kinds = KindsFor(models, options);
  const auto is_used = [&](const Setting& setting) {
    return std::ranges::any_of(kinds, [&](const KindDef* kind) { return kind->Uses(setting); });
  };
  for (const KindDef* kind : kinds) {
    std::vector<std::string> idle;
    for (const KindSetting& row : kind->settings) {
      if (row.setting->given.get(options) && !is_used(*row.setting)) idle.push_back(row.setting->Flag());
    }
    if (idle.empty()) continue;
    return {fmt::format("With {} these settings do nothing: {}.", SelectingFlags(*kind), fmt::join(idle, ", "))};
  }
  return {};
}

TrainOptions OptionsFor(ModelKind model, TrainOptions options) {
  if (!KindFor(model, options).learns_features) DropFeatureOptions(options);
  DropForeign({&KindFor(model, options)}, options);
  options.model = model;
  return options;
}

}  // namespace walnut::jobs
