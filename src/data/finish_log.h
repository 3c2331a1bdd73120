// The last steps on the way to a Log, which are the same for files, frames, matrices and events in memory.
#pragma once

#include <cstdint>
#include <string_view>

#include "data/event_log.h"
#include "walnut/log.h"

namespace walnut::data {

// Adds to the rows skipped for this reason. `first` counts only if there were none.
void CountSkipped(LogSummary& summary, std::string_view reason, int64_t count, std::string_view first = {});

// Takes the sources' digests, drops erased users, and applies min_value, min_user_events and min_item_events. Throws
// InvalidArgument, with the reasons, if rows were skipped and none is left.
Log FinishLog(EventLog events, const ReadOptions& options, LogSummary summary);

}  // namespace walnut::data
