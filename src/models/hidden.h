// Pairs that are seen but not learnt from. They come from events that only hide their items, which are kept here, and
// from returns, whose pairs are kept in the tallies of ModelData::pairs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "data/event_log.h"
#include "data/ids.h"
#include "data/interactions.h"

namespace walnut::models {

struct ModelData;

// The pairs of the events that only hide their items. A pair may be among the learnt ones too, through other events.
struct HiddenPairs {
  // These are not the model's items. An item that everyone dislikes is not in the model, but an update may add it.
  data::Ids items;

  // Has a row for each of the model's users, or no rows at all. It has times if the model does, and no strengths.
  data::Interactions pairs;

  SharedArray<int32_t> model_rows;  // The model's row for each of `items`, or kUnknownRow. LinkHiddenItems sets it.

  bool has_rows() const { return !pairs.offsets.empty(); }
};

// Returns all the items that the user has seen, hidden ones included, as ascending rows. These are the items that the
// user's lists leave out. A user who is kUnknownRow has none.
std::vector<int32_t> AllSeenItems(const ModelData& model, int32_t user);

// Whether AllSeenItems may have more for this user than the learnt pairs have.
bool MayHaveHiddenPairs(const ModelData& model, int32_t user);

// `events` is an EventLog::hidden.
HiddenPairs BuildHiddenPairs(const data::EventLog& events);

// Call this after a change to the model's items or hidden pairs.
void LinkHiddenItems(ModelData& model);

// Counts the pairs that are seen and not learnt from. Requires linked items.
int64_t CountHiddenPairs(const ModelData& model);

}  // namespace walnut::models
