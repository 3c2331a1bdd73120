// Finishes the work of --min-user-events and --min-item-events on a log where each drop leads to another. A pass over
// all events for each step of such a chain would take quadratic time.
#pragma once

#include <cstdint>
#include <span>

#include "core/peers.h"
#include "data/event_log.h"

namespace walnut::data {

// Most logs settle within this many passes over their events, which need no index.
inline constexpr int kPassesBeforeChains = 16;

struct RareEvents {
  int64_t of_users = 0;
  int64_t of_items = 0;
};

// Clears `keep` for the events of users and of items that have too few, in turns, until all that remain have enough.
// Returns how many it cleared. The peers must number the items alike, and each must have all of its users' events.
RareEvents DropRareChains(const EventLog& log, const ReadOptions& options, const Peers& peers, std::span<uint8_t> keep);

}  // namespace walnut::data
