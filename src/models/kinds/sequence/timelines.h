// Each user's events in their order, which a sequence model keeps beside its pairs.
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

  // Each is empty if no event has one.
  SharedArray<int32_t> types;  // A row of the model's event types, or kNoType.
  SharedArray<int64_t> times;
  SharedArray<uint64_t> sessions;

  // Requires an event that is not its user's first.
  bool StartsVisit(int64_t event) const { return !sessions.empty() && sessions[event] != sessions[event - 1]; }

  // Like `offsets`, but for the visits of all users.
  Buffer<int64_t> VisitOffsets() const;
};

// The commonest kinds of event, in lower case. None if there is only one, which tells nothing.
data::Ids ChooseEventTypes(const data::EventLog& log, const Peers& peers = kAlone);

// A row of the model's event types, or kNoType. Allocates nothing.
int32_t FindType(const ModelData& model, std::string_view name);

// `pairs` are those of the log.
Timelines BuildTimelines(const data::EventLog& log, const data::Interactions& pairs, const data::Ids& event_types);

// An event of a later log, in the model's terms.
struct Arrival {
  int32_t user = 0;
  int32_t item = 0;
  int64_t time = 0;
  int64_t event = 0;  // In that log.
};

// The model's timelines with these events too. Its ids and pairs have them already.
Timelines WithArrivals(const ModelData& model, const data::EventLog& log, std::vector<Arrival> arrivals);

// The timelines for a model that has forgotten some ids, but still has its old timelines. `old_users` has the old row
// of each user, and `new_items` the new row of each old item, or a negative one.
Timelines WithoutForgotten(const ModelData& model, std::span<const int32_t> old_users,
                           std::span<const int32_t> new_items);

}  // namespace walnut::models
