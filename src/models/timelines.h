// Each user's events in their order. A model keeps them beside its pairs if its kind needs them.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "core/peers.h"
#include "data/event_log.h"
#include "data/interactions.h"

namespace walnut::models {

struct ModelData;

// A user's events are grouped by visit, with the visits in the order of their last events. Within a visit they go by
// time, and then by the order of reading. Returns are left out, and so are the pairs that they cancel.
struct Timelines {
  SharedArray<int64_t> offsets;  // User u has the events [offsets[u], offsets[u + 1]).
  SharedArray<int32_t> items;

  // Each of these three has an element for every event, or is empty if no event has one.
  SharedArray<int32_t> types;  // A row of the model's event types, or kNoType.
  SharedArray<int64_t> times;
  SharedArray<uint64_t> sessions;

  int32_t type(int64_t event) const { return types.empty() ? data::kNoType : types[event]; }
  int64_t time(int64_t event) const { return times.empty() ? 0 : times[event]; }
  uint64_t session(int64_t event) const { return sessions.empty() ? data::kNoSession : sessions[event]; }

  // Requires an event that is not its user's first.
  bool StartsVisit(int64_t event) const { return !sessions.empty() && sessions[event] != sessions[event - 1]; }

  // Returns offsets that divide the events by visit and not by user.
  Buffer<int64_t> VisitOffsets() const;
};

// Returns the commonest event types, in lower case. It returns none if the log has only one, which tells nothing.
data::Ids ChooseEventTypes(const data::EventLog& log, const Peers& peers = kAlone);

// Returns the row of a type, ignoring case and surrounding spaces, or kNoType. Allocates nothing.
int32_t RowOfType(const data::Ids& event_types, std::string_view name);

// `pairs` must have been built from the same log. Without sessions, each user's events are in order of time.
Timelines BuildTimelines(const data::EventLog& log, const data::Interactions& pairs, const data::Ids& event_types,
                         bool keeps_sessions = true);

// An event of a later log, in the model's terms.
struct Arrival {
  int32_t user = 0;
  int32_t item = 0;
  int64_t time = 0;
  int64_t event = 0;  // The event's position in that log.
};

// Returns the model's timelines with these events added. The model's ids and pairs must hold them already.
Timelines WithArrivals(const ModelData& model, const data::EventLog& log, std::vector<Arrival> arrivals);

// Returns the timelines for a model that has forgotten some ids, but still has its old timelines. `old_users` has the
// old row of each user, and `new_items` the new row of each old item, or a negative one.
Timelines WithoutForgotten(const ModelData& model, std::span<const int32_t> old_users,
                           std::span<const int32_t> new_items);

}  // namespace walnut::models
