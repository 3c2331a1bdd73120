// Turns a model back into the input of a fit, so that it can be trained again without its logs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "data/event_log.h"
#include "models/fit.h"

namespace walnut::models {

// All that a model holds apart from its scorer. It shares the model's arrays.
struct HeldData {
  TrainingData data;

  // The ids that only a table has given the model. As in a training, they get their rows after the fit.
  std::vector<std::string> cold_items;
  std::vector<std::string> cold_users;

  data::Ids delisted_items;
  std::shared_ptr<KnownFiles> known_files;
};

// The features keep their columns, and get a new vocabulary from the tables as they are now.
HeldData HeldBy(const Model& model);

// Returns a log for a tuner, with one event for each pair. The event has the pair's strength and latest time.
data::EventLog PairsAsEvents(const TrainingData& data);

// Throws as Fit does.
Model Refit(HeldData held, const Settings& settings, const FitOptions& options);

}  // namespace walnut::models
