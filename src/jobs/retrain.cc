#include "walnut/retrain.h"

#include <utility>

#include "eval/fallback.h"
#include "eval/gate/gate.h"
#include "eval/search.h"
#include "jobs/train.h"
#include "models/refit.h"
#include "models/update.h"

namespace walnut {
namespace {

// Fits the gate's trial model and then the final one. If it is to tune, it does so once, for the first of them, so the
// gate judges the settings that will be used, on events that did not choose them.
class Refitter {
 public:
  Refitter(const Settings& settings, bool retunes) : settings_(settings), must_search_(retunes) {
    if (!retunes) search_.record.note = "The settings are those of the old model.";
  }

  Model Fit(models::HeldData held) {
    if (std::exchange(must_search_, false)) Search(held.data);
    const data::Interactions& pairs = held.data.pairs;
    Settings settings = settings_;
    if (search_.choice) settings = models::KindOf(settings_).tuner->Resolve(*search_.choice, pairs, Fixed(), kAlone);
    settings.features = search_.features.value_or(settings_.features);
    const models::FitOptions fit = {.fallback_window_seconds = eval::ChooseFallbackWindow(pairs)};
    return models::Refit(std::move(held), settings, fit);
  }

  const Tuning& tuning() const { return search_.record; }

 private:
  // The stored strengths have faded by the old half-life, and cannot be summed again under another.
  TrainOptions Fixed() const { return {.half_life_seconds = settings_.half_life_seconds}; }

  void Search(const models::TrainingData& data) {
    search_.record.note = jobs::ReasonNotToTune(settings_, {});
    if (!search_.record.note.empty()) return;
    const Settings& defaults = models::KindOf(settings_).defaults;
    Settings start = settings_;
    start.factors = defaults.factors;
    start.epochs = defaults.epochs;
    data::EventLog events = models::PairsAsEvents(data);
    if (settings_.feedback == Feedback::kExplicit) events.value.resize(events.size(), 1);
    search_ = eval::SearchSettings(events, start, Fixed(), &data.descriptions);
    if (!search_.choice) search_.record.note = "Nothing could be searched, so the settings are those of the old model.";
  }

  Settings settings_;
  bool must_search_;
  models::SearchResult search_;
};

Retrained RetrainOn(const Model& model, const Log* log, const RetrainOptions& options) {
  const ItemTable no_items;
  const UserTable no_users;
  const ItemTable& items = options.items != nullptr ? *options.items : no_items;
  const UserTable& users = options.users != nullptr ? *options.users : no_users;
  const auto scope = options.replace_items ? models::TableScope::kAllItems : models::TableScope::kSomeItems;

  // An update knows which events, erasures and blocks are new. Only its scorer is thrown away.
  const auto take_in = [&](const Log* events, ChangeReport& report) {
    ChangedModel changed = events != nullptr ? models::Updated(model, *events, items, scope, users)
                                             : models::WithTables(model, items, scope, users);
    report = std::move(changed.report);
    return models::HeldBy(changed.model);
  };
  Retrained result;
  models::HeldData everything = take_in(log, result.report);

  Settings settings = model.info().settings;
  settings.seed = options.seed.value_or(settings.seed);
  Refitter refitter(settings, options.retune);
  result.gate = eval::gate::Decide(model, log, settings.seed, [&](const Log& part) {
    ChangeReport unused;
    return refitter.Fit(take_in(&part, unused));
  });
  if (result.gate.verdict != GateVerdict::kRefused || options.force) result.model = refitter.Fit(std::move(everything));
  result.tuning = refitter.tuning();
  return result;
}

}  // namespace

Retrained Retrain(const Model& model, const Log& log, const RetrainOptions& options) {
  return RetrainOn(model, &log, options);
}

Retrained Retrain(const Model& model, const RetrainOptions& options) { return RetrainOn(model, nullptr, options); }

}  // namespace walnut
