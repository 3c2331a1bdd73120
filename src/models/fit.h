// Fitting one fully decided Settings.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "core/peers.h"
#include "data/event_log.h"
#include "data/interactions.h"
#include "models/kinds/sequence/timelines.h"
#include "models/model_data.h"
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

  // For a sequence model.
  Timelines timelines;
  data::Ids event_types;
};

// The result serves all settings with the same feedback and half-life, but a sequence model needs its own. Peers
// have users of their own, and the same items and event types.
TrainingData Prepare(const data::EventLog& events, const Settings& settings, const Peers& peers = kAlone);
TrainingData Prepare(const Log& log, const Settings& settings, const Peers& peers = kAlone);

struct FitOptions {
  // The fallback counts the users of this last stretch of the log. Zero means all time.
  double fallback_window_seconds = 0;

  // A model of the same kind on the same ids, whose factors take the place of the first random ones. It may have fewer.
  const Model* warm_start = nullptr;

  // If given, gets the duration of each epoch, which a model does not hold.
  std::vector<double>* epoch_seconds = nullptr;

  CheckpointOptions checkpoint;
};

// All of a model that is the same for every kind. Throws InvalidArgument for bad settings or a log without pairs.
ModelData Unfitted(TrainingData data, const Settings& settings, double fallback_window_seconds,
                   const Peers& peers = kAlone);

// Throws InvalidArgument for bad settings or a log without pairs, and ResourceExhausted, before allocating, for
// factors that would not fit in memory. Model::UpdateItems adds the items' attributes.
Model Fit(TrainingData data, const Settings& settings, const FitOptions& options = {});

// Frees the events before it trains, if this is the last copy of the log.
Model Fit(Log log, const Settings& settings, const FitOptions& options = {});

}  // namespace walnut::models
