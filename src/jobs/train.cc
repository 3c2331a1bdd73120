#include "jobs/train.h"

#include <fmt/core.h>

#include <utility>

#include "core/stopwatch.h"
#include "data/strays.h"
#include "eval/fallback.h"
#include "eval/search.h"
#include "jobs/event_weights.h"
#include "jobs/features.h"
#include "jobs/kinds.h"
#include "jobs/warnings.h"
#include "models/cold.h"
#include "models/fit.h"
#include "models/item_changes.h"
#include "models/settings.h"

namespace walnut {

Settings jobs::GivenSettings(const TrainOptions& options, const ReadOptions& read) {
  const ModelKind model = ModelOf(options);
  RequireMeaningful(options, {&model, 1});
  const Feedback feedback = options.feedback.value_or(options.settings_from.value_or(Settings()).feedback);
  const bool is_inherited = options.settings_from && options.settings_from->feedback == feedback;
  Settings settings = is_inherited ? *options.settings_from : KindFor(model, options).defaults;
  settings.model = model;
  settings.feedback = feedback;
  settings.seed = options.seed.value_or(settings.seed);
  // The search starts from this weighting, and tries only the others that use the strengths.
  if (settings.weighting == Weighting::kBinary && HasUnequalWeights(read) &&
      KindFor(model, options).Uses(models::kWeighting)) {
    settings.weighting = Weighting::kLog;
  }
  for (const models::Setting* setting : models::AllSettings()) {
    if (const std::optional<double> given = setting->given.get(options)) setting->value.set(settings, given);
  }
  models::Validate(settings);
  return settings;
}

std::string jobs::ReasonNotToTune(const Settings& settings, const TrainOptions& options) {
  const models::KindDef& kind = models::KindOf(settings);
  if (kind.tuner == nullptr) {
    if (!kind.why_not_tuned.empty()) return std::string(kind.why_not_tuned);
    return fmt::format("The {} model is not tuned.", kind.name);
  }
  if (options.settings_from) return "The settings are those of an earlier model.";
  return options.tune ? "" : "Tuning was turned off.";
}

Model Train(Log log, const TrainOptions& given_options, TrainingRecord* record) {
  TrainOptions options = given_options;
  Settings settings = jobs::GivenSettings(options, log.options());
  TrainingRecord made;
  ItemTable changed_items;
  if (const auto changes = models::ItemChangesAfter(data::EventsOf(log), {}); !changes.empty()) {
    changed_items =
        models::TableWithChanges(options.items != nullptr ? *options.items : ItemTable(), {}, changes, made.warnings);
    options.items = &changed_items;
  }
  log = data::WithoutStrays(std::move(log), settings, made.warnings);
  models::Descriptions descriptions = jobs::DescriptionsFor(data::EventsOf(log), options, settings, made);

  const Stopwatch watch;
  models::SearchResult search = {.record = {.note = jobs::ReasonNotToTune(settings, options)}};
  if (search.record.note.empty()) search = eval::SearchSettings(data::EventsOf(log), settings, options, &descriptions);
  jobs::AdoptColumns(search, descriptions, made);
  made.tuning = std::move(search.record);
  made.tuning_seconds = watch.seconds();
  if (search.choice && search.choice->half_life_seconds != settings.half_life_seconds) {
    log = data::WithoutStrays(std::move(log), *search.choice, made.warnings);
  }

  const data::Ids filtered_items = data::EventsOf(log).filtered_items;
  const data::Ids filtered_users = data::EventsOf(log).filtered_users;

  // The temporary frees the events before the fit.
  models::TrainingData data = models::Prepare(Log(std::move(log)), search.choice.value_or(settings));
  data.descriptions = std::move(descriptions);
  if (search.choice) settings = models::KindOf(settings).tuner->Resolve(*search.choice, data.pairs, options, kAlone);
  settings.features = search.features.value_or(settings.features);
  const models::FitOptions fit = {.fallback_window_seconds = eval::ChooseFallbackWindow(data.pairs),
                                  .epoch_seconds = &made.epoch_seconds,
                                  .checkpoint = options.checkpoint};
  const Model fitted = models::Fit(std::move(data), settings, fit);
  const auto ids_of = [](bool has_features, const ItemTable* table, const data::Ids& filtered) {
    return has_features ? models::UnfilteredIds(*table, filtered) : std::vector<std::string>();
  };
  const FeatureSettings& features = fitted.info().settings.features;
  Model model = models::WithColdRows(fitted, ids_of(features.of_items, options.items, filtered_items),
                                     ids_of(features.of_users, options.users, filtered_users));
  jobs::WarnOfTextIds(fitted, model, made.warnings);
  if (record != nullptr) *record = std::move(made);
  return model;
}

}  // namespace walnut
