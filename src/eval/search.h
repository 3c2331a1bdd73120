// Runs a kind's tuner on a sample of a log, and gives it held-out events to score on. docs/tuning.md has the method.
#pragma once

#include "data/event_log.h"
#include "models/tuning.h"
#include "walnut/train.h"

namespace walnut::eval {

// Chooses the settings that `options` leaves open. `settings` holds what the options give and defaults for the rest,
// and its kind must have a tuner. The search and its choice stay within the memory that is left, and the record's note
// says so if that changed them.
models::SearchResult SearchSettings(const data::EventLog& log, const Settings& settings, const TrainOptions& options,
                                    const models::Descriptions* descriptions = nullptr);

// Does the same for a caller who has drawn the SampleOfUsers already, at the SampleShare of a log of size `whole`.
// The final fit will be divided among `processes`, each with as much memory as this one.
models::SearchResult SearchSample(const data::EventLog& sample, const models::LogSize& whole, const Settings& settings,
                                  const TrainOptions& options, int processes);

}  // namespace walnut::eval
