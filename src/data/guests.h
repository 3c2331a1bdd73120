// Guests' rows: those with a basket and no user. They show what is bought together, and nothing else learns from them.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "data/event_log.h"
#include "walnut/log.h"

namespace walnut::data {

// A reader gives a guest's row this user, which is nobody's id.
inline constexpr std::string_view kGuestId = "";

// Moves the guests' rows into `log.guests`. Those that cannot be in a basket are counted as skipped: returns, what
// they cancel within their basket, and the events that would only hide an item.
void SetGuestsAside(EventLog& log, const ReadOptions& options, LogSummary& summary);

// Applies min_item_events to the items that only guests have. Call it once the users' events are filtered.
void DropRareGuestItems(EventLog& log, const ReadOptions& options, LogSummary& summary);

// Returns the log's guests, with only their events from `begin` up to `end`. Requires times.
std::shared_ptr<const EventLog> GuestsBetween(const EventLog& log, int64_t begin, int64_t end);

}  // namespace walnut::data
