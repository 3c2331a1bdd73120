// Decides what a training learns from the tables of items and users, and keeps the record of that.
#pragma once

#include "data/event_log.h"
#include "models/descriptions.h"
#include "models/tuning.h"
#include "walnut/train.h"

namespace walnut::jobs {

// Returns the tables that the options give, with the features that they ask for. A table with nothing to learn from
// gets no features, and the record says why. Throws for a column that a table lacks.
models::Descriptions DescriptionsFor(const data::EventLog& log, const TrainOptions& options, const Settings& settings,
                                     TrainingRecord& record);

// Drops the columns that the search found to hurt, and adds its findings to the record.
void AdoptColumns(const models::SearchResult& search, models::Descriptions& descriptions, TrainingRecord& record);

}  // namespace walnut::jobs
