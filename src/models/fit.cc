#include "models/fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/errors.h"
#include "models/baskets/gather.h"
#include "models/cold.h"
#include "models/popularity.h"
#include "models/settings.h"

namespace walnut::models {
namespace {

const Scorer* CheckedWarmStart(const ModelData& model, const Model* warm_start) {
  if (warm_start == nullptr) return nullptr;
  const ModelData& start = DataOf(*warm_start);
  if (&KindOf(start.settings()) != &KindOf(model.settings()) || start.users.size() != model.users.size() ||
      start.items.size() != model.items.size()) {
    throw InvalidArgument("a warm start needs a model of the same kind, users and items");
  }
  return start.scorer.get();
}

// The items that only guests have enter as an update's would. So the fit is the same with and without guests.
Model WithBaskets(const Model& fitted, Baskets baskets, data::Ids items) {
  if (baskets.size() == 0) return fitted;
  ModelData model = DataOf(fitted);
  StaleRows stale;
  for (int32_t item = model.items.size(); item < items.size(); ++item) stale.items.push_back(item);
  model.baskets = std::move(baskets);
  model.items = std::move(items);
  model.pairs.item_count = model.items.size();
  if (!stale.items.empty()) FollowChange(stale, model);
  return MakeModel(std::move(model));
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
  if (events.hidden) data.hidden = BuildHiddenPairs(*events.hidden);
  AdvanceJournals(events, data.journal_positions);
  const KindDef& kind = KindOf(settings);
  if (kind.reads_sequences) data.event_types = ChooseEventTypes(events, peers);
  if (kind.needs_timelines) data.timelines = BuildTimelines(events, data.pairs, data.event_types, kind.reads_sequences);
  return data;
}

TrainingData Prepare(const Log& log, const Settings& settings, const Peers& peers) {
  TrainingData data = Prepare(data::EventsOf(log), settings, peers);
  data.read_options = log.options();
  ChangeReport unused;
  data.blocked_items = BlockedAfter({}, data::EventsOf(log), unused);
  if (log.size() == 0 && log.summary().guest_events > 0) {
    throw InvalidArgument(
        "there is nothing to train on: no row has a user. To take each basket for a user, give its column to "
        "--user-column too");
  }
  if (KindOf(settings).keeps_baskets) {
    data.basket_items = data.items;
    data.baskets = BuildBaskets(data::EventsOf(log), data.pairs, data.basket_items);
  }
  return data;
}

ModelData Unfitted(TrainingData data, const Settings& settings, double fallback_window_seconds, const Peers& peers) {
  Validate(settings);
  if (!std::isfinite(fallback_window_seconds) || fallback_window_seconds < 0) {
    throw InvalidArgument("the fallback's window must be 0 seconds or more, got {}", fallback_window_seconds);
  }
  if (data.events == 0 && data.hidden.has_rows()) {
    throw InvalidArgument("there is nothing to train on: every row was skipped, by --min-value or --hide-events");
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
      .hidden = std::move(data.hidden),
      .blocks = {.items = std::move(data.blocked_items)},
      .timelines = std::move(data.timelines),
      .event_types = std::move(data.event_types),
      .attributes = std::move(data.descriptions.items.table),
      .user_attributes = std::move(data.descriptions.users.table),
      .item_features = std::move(data.descriptions.items.space),
      .user_features = std::move(data.descriptions.users.space),
      .digests = std::move(data.digests),
      .journal_positions = std::move(data.journal_positions)};
  std::ranges::sort(model.digests);
  model.trained_users = model.users.size();
  model.trained_items = model.items.size();
  LinkHiddenItems(model);
  model.info.hidden_pairs = peers.Sum(CountHiddenPairs(model));
  if (peers.Any(!model.pairs.times.empty())) {
    model.info.latest_time = model.pairs.latest_time;
    model.info.fallback_window_seconds = fallback_window_seconds;
  }
  model.fallback = FallbackScores(model.pairs, model.info.fallback_window_seconds, peers);
  return model;
}

Model Finish(ModelData model, FittedScorer fitted, std::vector<double>* epoch_seconds) {
  model.scorer = std::move(fitted.scorer);
  model.info.settings = fitted.settings;
  for (const als::EpochRecord& epoch : fitted.epochs) {
    model.info.losses.push_back(epoch.loss);
    if (epoch_seconds != nullptr) epoch_seconds->push_back(epoch.seconds);
  }
  RequireFinite(model);
  return MakeModel(std::move(model));
}

Model Fit(TrainingData data, const Settings& settings, const FitOptions& options) {
  Baskets baskets = std::exchange(data.baskets, {});
  data::Ids basket_items = data.basket_items;
  ModelData model = Unfitted(std::move(data), settings, options.fallback_window_seconds);
  const FitContext context = {.warm_start = CheckedWarmStart(model, options.warm_start),
                              .checkpoint = options.checkpoint};
  FittedScorer fitted = KindOf(settings).fit(model, settings, context);
  return WithBaskets(Finish(std::move(model), std::move(fitted), options.epoch_seconds), std::move(baskets),
                     std::move(basket_items));
}

Model WithColdRows(const Model& fitted, std::span<const std::string> items, std::span<const std::string> users) {
  ModelData model = DataOf(fitted);
  StaleRows stale;
  AdmitDescribed(Side::kItems, items, model, stale);
  AdmitDescribed(Side::kUsers, users, model, stale);
  if (stale.items.empty() && stale.users.empty()) return fitted;
  FollowChange(stale, model);
  return MakeModel(std::move(model));
}

Model Fit(Log log, const Settings& settings, const FitOptions& options) {
  TrainingData data = Prepare(Log(std::move(log)), settings);
  return Fit(std::move(data), settings, options);
}

}  // namespace walnut::models
