// The items that a server has blocked. A model takes them in with the server's journal, and keeps them out of its
// lists.
#pragma once

#include <cstdint>

#include "core/buffer.h"
#include "data/event_log.h"
#include "data/ids.h"
#include "walnut/model.h"

namespace walnut::models {

struct ModelData;

struct Blocks {
  data::Ids items;  // In byte order. The model need not have these items yet.

  // A zero for each of the model's items that is blocked, or empty if none is. LinkBlockedItems sets it.
  SharedArray<uint8_t> in_stock;

  bool Has(int32_t item) const { return !in_stock.empty() && in_stock[item] == 0; }
};

// The result is valid while any copy of the model lives.
const Blocks& BlocksOf(const Model& model);

// Returns the ids that are blocked once the log's journals are applied to the model, and counts the changes. Call it
// before the model's journal positions advance.
data::Ids BlockedAfter(const ModelData& model, const data::EventLog& log, ChangeReport& report);

// Call this after a change to the model's items or blocks.
void LinkBlockedItems(ModelData& model);

}  // namespace walnut::models
