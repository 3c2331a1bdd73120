#include "models/fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/errors.h"
#include "models/kind.h"
#include "models/popularity.h"
#include "models/settings.h"

namespace walnut::models {
namespace {

void CheckWarmStart(const ModelData& model, const FitOptions& options) {
  if (options.warm_start == nullptr) return;
  const ModelData& start = DataOf(*options.warm_start);
  if (&KindOf(start.settings()) != &KindOf(model.settings()) || start.users.size() != model.users.size() ||
      start.items.size() != model.items.size()) {
    throw InvalidArgument("a warm start needs a model of the same kind, users and items");
  }
}

}  // namespace

TrainingData Prepare(const data::EventLog& events, const Settings& settings, const Peers& peers) {
  Validate(settings);
  TrainingData data = {.users = events.users,
                       .items = events.items,
                       .pairs = data::BuildInteractions(events, settings),
                       .events = peers.Sum(events.size())};
  if (peers.Any(!events.time.empty())) {
    data.pairs.latest_time = peers.Max(events.time.empty() ? data::kMinTime : data.pairs.latest_time);
  }
  for (const data::Source& source : events.sources) {
    if (!source.journal) data.digests.push_back(source.digest);
  }
  AdvanceJournals(events, data.journal_positions);
  if (settings.model == ModelKind::kSequence) {
    data.event_types = ChooseEventTypes(events, peers);
    data.timelines = BuildTimelines(events, data.pairs, data.event_types);
  }
  return data;
}

TrainingData Prepare(const Log& log, const Settings& settings, const Peers& peers) {
  TrainingData data = Prepare(data::EventsOf(log), settings, peers);
  data.read_options = log.options();
  return data;
}

ModelData Unfitted(TrainingData data, const Settings& settings, double fallback_window_seconds, const Peers& peers) {
  Validate(settings);
  if (!std::isfinite(fallback_window_seconds) || fallback_window_seconds < 0) {
    throw InvalidArgument("the fallback's window must be 0 seconds or more, got {}", fallback_window_seconds);
  }
  if (peers.Sum(data.pairs.size()) == 0) {
    throw InvalidArgument("there is nothing to train on: {}",
                          data.events == 0
                              ? "the log has no events"
                              : "negative values cancel every pair; if they are not returns, try --value-column none");
  }
  ModelData model = {
      .info = {.settings = settings, .read_options = std::move(data.read_options), .events = data.events},
      .users = std::move(data.users),
      .items = std::move(data.items),
      .pairs = std::move(data.pairs),
      .digests = std::move(data.digests),
      .journal_positions = std::move(data.journal_positions),
      .timelines = std::move(data.timelines),
      .event_types = std::move(data.event_types)};
  std::ranges::sort(model.digests);
  model.trained_items = model.items.size();
  if (peers.Any(!model.pairs.times.empty())) {
    model.info.latest_time = model.pairs.latest_time;
    model.info.fallback_window_seconds = fallback_window_seconds;
  }
  model.fallback = FallbackScores(model.pairs, model.info.fallback_window_seconds, peers);
  return model;
}

Model Fit(TrainingData data, const Settings& settings, const FitOptions& options) {
  ModelData model = Unfitted(std::move(data), settings, options.fallback_window_seconds);
  CheckWarmStart(model, options);
  const ModelData* warm_start = options.warm_start == nullptr ? nullptr : &DataOf(*options.warm_start);
  for (const als::EpochRecord& epoch : KindOf(settings).Fit(model, {warm_start, options.checkpoint})) {
    model.info.losses.push_back(epoch.loss);
    if (options.epoch_seconds != nullptr) options.epoch_seconds->push_back(epoch.seconds);
  }
  RequireFinite(model);
  return MakeModel(std::move(model));
}

Model Fit(Log log, const Settings& settings, const FitOptions& options) {
  TrainingData data = Prepare(Log(std::move(log)), settings);
  return Fit(std::move(data), settings, options);
}

}  // namespace walnut::models
