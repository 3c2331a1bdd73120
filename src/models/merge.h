// Adds a log's events to a model's ids and pairs.
#pragma once

#include "data/event_log.h"
#include "models/model_data.h"
#include "walnut/results.h"

namespace walnut::models {

// Changes the model's ids, pairs, hidden pairs, timelines and digests, but not its scorer, and counts what happened in
// `report`. Returns the rows that the scorer must bring up to date.
StaleRows MergeEvents(const data::EventLog& log, ModelData& model, ChangeReport& report);

}  // namespace walnut::models
