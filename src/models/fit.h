// Fits a model of any kind with settings that are all decided.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/peers.h"
#include "data/event_log.h"
#include "data/interactions.h"
#include "models/descriptions.h"
#include "models/kind.h"
#include "models/model_data.h"
#include "models/timelines.h"
#include "walnut/log.h"
#include "walnut/model.h"
#include "walnut/settings.h"
#include "walnut/train.h"

namespace walnut::models {

// All that a fit needs of a log, so that the events can be freed first. Copies share the arrays.
struct TrainingData {
  data::Ids users;
  data::Ids items;
  data::Interactions pairs;
  int64_t events = 0;
  std::vector<uint64_t> digests;
  std::map<uint64_t, uint64_t> journal_positions;
  ReadOptions read_options;

  // Both are empty unless the kind has KindDef::needs_timelines.
  Timelines timelines;
  data::Ids event_types;

  HiddenPairs hidden;
  data::Ids blocked_items;  // Empty for the trials of a tuning, whose scores should not depend on today's stock.
  Descriptions descriptions;

  // These are empty for those trials too, and unless the kind has KindDef::keeps_baskets. The baskets hold rows of
  // `basket_items`, which are `items` followed by those that only guests have.
  Baskets baskets;
  data::Ids basket_items;
};

// Sums the events into pairs. The result serves any settings with the same feedback, half-life and need for timelines.
// Each peer has users of its own, and all have the same items and event types.
TrainingData Prepare(const data::EventLog& events, const Settings& settings, const Peers& peers = kAlone);
TrainingData Prepare(const Log& log, const Settings& settings, const Peers& peers = kAlone);

struct FitOptions {
  // The fallback counts the users of this last stretch of the log. Zero means all time.
  double fallback_window_seconds = 0;

  // A model of the same kind on the same ids, for the fit to start from. It may have fewer factors.
  const Model* warm_start = nullptr;

  // If not null, this receives the duration of each epoch, which a model does not hold.
  std::vector<double>* epoch_seconds = nullptr;

  CheckpointOptions checkpoint;
};

// Returns a model that lacks only its scorer. Throws InvalidArgument for bad settings or a log without pairs.
ModelData Unfitted(TrainingData data, const Settings& settings, double fallback_window_seconds,
                   const Peers& peers = kAlone);

// Gives an Unfitted model its scorer. Throws InvalidArgument if the fit has overflowed.
Model Finish(ModelData model, FittedScorer fitted, std::vector<double>* epoch_seconds = nullptr);

// Throws InvalidArgument for bad settings or a log without pairs, and ResourceExhausted, before allocating, for
// factors that would not fit in memory. The model has no cold rows yet.
Model Fit(TrainingData data, const Settings& settings, const FitOptions& options = {});

// Returns the model with a cold row for each of these ids that its tables describe and that it has no pairs of.
Model WithColdRows(const Model& fitted, std::span<const std::string> items, std::span<const std::string> users);

// Frees the events before it trains, if this is the last copy of the log.
Model Fit(Log log, const Settings& settings, const FitOptions& options = {});

}  // namespace walnut::models
