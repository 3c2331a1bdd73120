// The last steps on the way to a Log, which are the same for files, frames, matrices and events in memory.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "core/peers.h"
#include "data/event_log.h"
#include "walnut/log.h"

namespace walnut::data {

// Adds to the rows skipped for this reason. `first` counts only if there were none.
void CountSkipped(LogSummary& summary, std::string_view reason, int64_t count, std::string_view first = {});

// How a log lies across processes.
struct Spread {
  const Peers& peers = kAlone;

  // Moves each user's events to one peer, and gives all peers the same rows for the items and the types.
  std::function<void(EventLog&)> regroup = [](EventLog&) {};
};

// Takes the sources' digests, drops erased users, and applies min_value, min_user_events and min_item_events. Throws
// InvalidArgument, with the reasons, if rows were skipped and none is left.
Log FinishLog(EventLog events, const ReadOptions& options, LogSummary summary, const Spread& spread = {});

}  // namespace walnut::data
