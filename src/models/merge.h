// Adding a log's events to a model's ids and pairs.
#pragma once

#include "data/event_log.h"
#include "models/kind.h"
#include "models/model_data.h"
#include "walnut/results.h"

namespace walnut::models {

// Changes the model's ids, pairs, timelines and digests, but not its factors, and counts what happened in `report`.
// Returns the rows to solve again: users whose pairs changed, and those items among theirs that the training never saw
// in use.
StaleRows MergeEvents(const data::EventLog& log, ModelData& model, ChangeReport& report);

}  // namespace walnut::models
