// The search for a model's settings. docs/tuning.md has the method.
#pragma once

#include <optional>

#include "data/event_log.h"
#include "eval/tuning/candidate.h"
#include "walnut/train.h"
#include "walnut/tuning.h"

namespace walnut::eval {

struct SearchResult {
  std::optional<Candidate> choice;  // Absent if nothing was searched, and then the record's note says why.
  Tuning record;
};

// Chooses what `options` leaves open. `settings` has what they give, and defaults for the rest.
SearchResult SearchSettings(const data::EventLog& log, const Settings& settings, const TrainOptions& options);

// The same, given only the log's size and its SampleOfUsers at the SampleShare.
SearchResult SearchSample(const data::EventLog& sample, const Workload& whole, const Settings& settings,
                          const TrainOptions& options);

}  // namespace walnut::eval
