// The last steps of making a Log, which files, data frames, matrices and events in memory all share.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "core/peers.h"
#include "data/event_log.h"
#include "data/result_check.h"
#include "walnut/log.h"

namespace walnut::data {

// Adds `count` to the rows skipped for this reason. `first` is the place of the first of them, and is kept only if the
// reason is new.
void CountSkipped(LogSummary& summary, std::string_view reason, int64_t count, std::string_view first = {});

// Describes how a log is divided among the processes of a cluster. The default is one process.
struct Spread {
  const Peers& peers = kAlone;

  // Moves all of a user's events to one peer, and makes all peers number the items and the event types alike.
  std::function<void(EventLog&)> regroup = [](EventLog&) {};
};

// Computes the sources' digests, drops erased users, sets the guests' and the hidden events aside, and applies
// min_user_events and min_item_events. If rows were skipped and none is left, throws InvalidArgument with the reasons.
Log FinishLog(EventLog events, const ReadOptions& options, LogSummary summary, const Spread& spread = {},
              const ColumnAdvice& advice = {});

}  // namespace walnut::data
