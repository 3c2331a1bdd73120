// Sets aside the events that only hide their items: those of --hide-events, and those under --min-value.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/peers.h"
#include "data/event_log.h"
#include "walnut/log.h"

namespace walnut::data {

// Returns 1 for each event whose type is in --hide-events, or nothing if there can be no such event.
std::vector<uint8_t> MarkHiddenTypes(const EventLog& log, const ReadOptions& options);

// Copies those events into `log.hidden`, counts them as skipped, and clears their `keep`, which must be all ones.
void SetHiddenAside(EventLog& log, const ReadOptions& options, const Peers& peers, std::span<uint8_t> keep,
                    LogSummary& summary);

// Drops the hidden events of the users who have no event left in `keep`.
void DropHiddenOfDroppedUsers(EventLog& log, std::span<const uint8_t> keep);

}  // namespace walnut::data
