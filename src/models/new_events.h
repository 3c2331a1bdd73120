// The first step of an update: the events of a later log that the model may lack, in the model's rows.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "data/event_log.h"
#include "models/model_data.h"
#include "walnut/results.h"

namespace walnut::models {

struct NewEvent : Arrival {
  float value = 1;
  int32_t file = 0;
  bool is_timed =
      false;  // Whether the time can tell a repeated event from a new one. If not, it is the model's latest.
  bool is_from_journal = false;  // Only set for a timed event.

  auto key() const { return std::tuple(user, item, time); }
};

// Each list is sorted by key, and then by the order of reading.
struct NewEvents {
  std::vector<NewEvent> counted;
  std::vector<NewEvent> hidden;     // Their items are rows of HiddenPairs::items.
  std::vector<NewEvent> of_guests;  // Their users mean nothing. Empty unless the kind keeps baskets.
};

// Leaves out the files that the model holds, and each journal's records up to the model's position in it. Adds the ids
// of the other events to the model, and notes their digests and positions there.
NewEvents TakeNewEvents(const data::EventLog& log, ModelData& model, ChangeReport& report);

}  // namespace walnut::models
