// A user's events in the model's terms, whether the model holds them, a caller gives them or a server has just had
// them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/event_log.h"
#include "data/interactions.h"
#include "walnut/model.h"

namespace walnut::models {

struct ModelData;

// Stands for the row of an id that the model lacks.
inline constexpr int32_t kUnknownRow = tables::StringIndex::kAbsent;

struct PastEvent {
  int32_t item = 0;
  float value = 1;
  int64_t time = 0;  // An event that is later than the model's latest time has not aged.

  // Only kinds with timelines read the rest.
  int32_t type = data::kNoType;  // A position in ModelInfo::event_types.
  bool is_timed = true;          // If false, `time` is only a placeholder.
  bool starts_visit = false;
  uint64_t session = data::kNoSession;

  bool only_hides = false;  // As in data::EventSignal. A scorer never gets such an event.
};

// Returns the events that the model holds of a user: their timeline if it keeps timelines, and otherwise one event for
// each pair, with the pair's strength and latest time.
std::vector<PastEvent> HistoryOf(const ModelData& model, int32_t user);
std::vector<PastEvent> HistoryOf(const Model& model, int32_t user);

// Translates a caller's history. An event without a time happens at the model's latest time, and one without a value
// gets the scorer's usual value. The model's reading options weigh the events, mark them or leave them out. Each item
// or type that the model lacks is added to `unknown`.
std::vector<PastEvent> EventsOf(const Model& model, const History& history, std::vector<std::string>& unknown);

// Returns what a scorer should learn from: the user's stored events and then `news`, without the events that only hide,
// the returns, and the pairs that returns cancel. `user` may be kUnknownRow.
std::vector<PastEvent> LearntHistory(const Model& model, int32_t user, std::span<const PastEvent> news);

// Keeps the first of each name.
void DropRepeatedNames(std::vector<std::string>& names);

// Returns the position of a type in the model's event types, ignoring case, or kNoType. Allocates nothing.
int32_t FindType(const Model& model, std::string_view name);

// Whether the model uses event types or weights, and does not know this one, so that a caller should be told.
bool LacksType(const Model& model, std::string_view name);

// Whether the model holds this event of a journal already, by the rule of PairSum::Holds. `user` may be kUnknownRow.
bool HoldsEvent(const Model& model, int32_t user, const PastEvent& event);

// Returns the position up to which the model holds the records of the journal with this origin.
uint64_t JournalPosition(const Model& model, uint64_t origin);

}  // namespace walnut::models
