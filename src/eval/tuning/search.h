// The search for a model's settings. docs/tuning.md has the method.
#pragma once

#include <optional>

#include "data/event_log.h"
#include "eval/tuning/candidate.h"
#include "walnut/train.h"
#include "walnut/tuning.h"

namespace walnut::eval {

struct SearchResult {
  std::optional<Candidate> choice;  // Absent if there was no search. The record's note then says why.
  Tuning record;
};

// Chooses the settings that `options` leaves unset. `settings` has the values that are set, and defaults for the rest.
SearchResult SearchSettings(const data::EventLog& log, const Settings& settings, const TrainOptions& options);

// Works like SearchSettings, for a caller that has only the log's size and a sample of it. The sample must come from
// SampleOfUsers, at the share that SampleShare gives.
SearchResult SearchSample(const data::EventLog& sample, const Workload& whole, const Settings& settings,
                          const TrainOptions& options);

}  // namespace walnut::eval
