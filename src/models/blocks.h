// The items that a model keeps out of all lists: those that a server's journal has blocked, and those that have left
// the catalogue. The two are independent, so an unblock does not list an item again, and a table lifts no block.
#pragma once

#include <cstdint>

#include "core/buffer.h"
#include "data/event_log.h"
#include "data/ids.h"
#include "walnut/model.h"

namespace walnut::models {

struct ModelData;

struct Blocks {
  data::Ids items;     // In byte order. The model need not have these items yet.
  data::Ids delisted;  // The ids that a table lacked when it replaced the catalogue, and that no later one has had.

  // A zero for each of the model's items that is blocked or delisted, or empty if none is. LinkBlockedItems sets it.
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
