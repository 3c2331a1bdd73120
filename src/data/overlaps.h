// Finds the rows that overlapping sources share, where counting them twice could cancel a pair or save it.
#pragma once

#include <cstdint>

#include "core/peers.h"
#include "data/event_log.h"

namespace walnut::data {

// Fills EventLog::source if the log needs it. The events must still lie in the order of their sources.
void NoteSources(EventLog& log, const Peers& peers);

// Drops each event of a pair with a return that a later source has too, with the same time and value. Returns how many
// it dropped. All the events of a user must be on one peer.
int64_t DropOverlapsAroundReturns(EventLog& log);

}  // namespace walnut::data
