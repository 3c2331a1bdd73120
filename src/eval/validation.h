// Holds out part of a training log, on which a kind's tuner compares settings.
#pragma once

#include <cstdint>
#include <memory>

#include "data/event_log.h"
#include "models/tuning.h"
#include "walnut/train.h"

namespace walnut::eval {

// Returns the share of its users to which a log of this many events is cut for tuning.
double SampleShare(double events, Effort effort);

// Returns the events of a random share of the users. Whether a user is drawn depends only on the seed and the id.
data::EventLog SampleOfUsers(const data::EventLog& log, double share, uint64_t seed);

// `events` are those of `share` of the users. Returns null if no way of holding events out leaves enough users to
// score.
std::unique_ptr<models::Validation> MakeValidation(const data::EventLog& events, double share, const Settings& settings,
                                                   const TrainOptions& options);

}  // namespace walnut::eval
