#include "jobs/train.h"

#include <utility>

#include "core/stopwatch.h"
#include "eval/fallback.h"
#include "eval/tuning/search.h"
#include "jobs/kinds.h"
#include "models/fit.h"
#include "models/settings.h"

namespace walnut {
namespace {

Settings StartingSettings(ModelKind kind, const TrainOptions& options) {
  if (kind == ModelKind::kSequence) return options.settings_from.value_or(models::DefaultSequenceSettings());
  const Settings base = options.settings_from.value_or(Settings());
  const Feedback feedback = options.feedback.value_or(base.feedback);
  return options.settings_from && base.feedback == feedback ? base : models::DefaultSettings(feedback);
}

}  // namespace

Settings jobs::GivenSettings(const TrainOptions& options) {
  const ModelKind kind = jobs::KindOf(options);
  jobs::RequireMeaningful(options, {&kind, 1});
  Settings settings = StartingSettings(kind, options);
  const auto take = [](const auto& given, auto& setting) { setting = given.value_or(setting); };
  take(options.model, settings.model);
  take(options.feedback, settings.feedback);
  take(options.factors, settings.factors);
  take(options.epochs, settings.epochs);
  take(options.regularization, settings.regularization);
  take(options.unobserved_weight, settings.unobserved_weight);
  take(options.frequency_scaling, settings.frequency_scaling);
  take(options.solver, settings.solver);
  take(options.weighting, settings.weighting);
  take(options.half_life_seconds, settings.half_life_seconds);
  take(options.seed, settings.seed);
  take(options.learning_rate, settings.sequence.learning_rate);
  take(options.history_length, settings.sequence.history_length);
  take(options.batch_size, settings.sequence.batch_size);
  take(options.softmax, settings.sequence.softmax);
  take(options.negatives, settings.sequence.negatives);
  take(options.precision, settings.sequence.precision);
  if (options.dropout) settings.sequence.dropout = options.dropout;
  models::Validate(settings);
  return settings;
}

std::string jobs::ReasonNotToTune(const Settings& settings, const TrainOptions& options) {
  if (settings.model == ModelKind::kPopular) return "Popularity has no settings to tune.";
  if (settings.model == ModelKind::kSequence) {
    std::string note = "The sequence model needs no search";
    if (options.effort != Effort::kNormal) note += ", so --effort changes nothing";
    return note + (settings.epochs == 0 ? ". It stops by itself, on held-out events if there are enough." : ".");
  }
  if (options.settings_from) return "The settings are those of an earlier model.";
  return options.tune ? "" : "Tuning was turned off.";
}

Model Train(Log log, const TrainOptions& options, TrainingRecord* record) {
  Settings settings = jobs::GivenSettings(options);

  const Stopwatch watch;
  eval::SearchResult search = {.record = {.note = jobs::ReasonNotToTune(settings, options)}};
  if (search.record.note.empty()) search = eval::SearchSettings(data::EventsOf(log), settings, options);
  TrainingRecord made = {.tuning = std::move(search.record), .tuning_seconds = watch.seconds()};

  // The temporary frees the events before the fit.
  models::TrainingData data = models::Prepare(Log(std::move(log)), search.choice ? search.choice->settings : settings);
  if (search.choice) settings = eval::Resolve(*search.choice, data.pairs, options);
  const models::FitOptions fit = {.fallback_window_seconds = eval::ChooseFallbackWindow(data.pairs),
                                  .epoch_seconds = &made.epoch_seconds,
                                  .checkpoint = options.checkpoint};
  Model model = models::Fit(std::move(data), settings, fit);
  if (record != nullptr) *record = std::move(made);
  return model;
}

}  // namespace walnut
