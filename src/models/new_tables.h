// The part of an update that takes in newer tables of items and users.
#pragma once

#include <span>

#include "data/event_log.h"
#include "models/scorer.h"
#include "walnut/model.h"

namespace walnut::models {

// Whether a table of items is the whole catalogue, so that the items which it lacks are delisted.
enum class TableScope { kSomeItems, kAllItems };

// Throws InvalidArgument if a table of all items has a cell of the wrong type, or none of the model's items. In any
// other table, the first such cell draws a warning.
void CheckItemTable(const Model& model, const ItemTable& table, TableScope scope, ChangeReport& report);

// Each merges the table into the model's, and adds to `stale` the rows whose vectors must follow. `log` is that of the
// same update, and may be empty. So may the table. A journal's `changes` are laid over the table of items.
void TakeItemTable(const ItemTable& table, TableScope scope, std::span<const data::ItemChange> changes,
                   const data::EventLog& log, ModelData& model, StaleRows& stale, ChangeReport& report);
void TakeUserTable(const UserTable& table, const data::EventLog& log, ModelData& model, StaleRows& stale,
                   ChangeReport& report);

// Takes in both tables as one change, without a log.
ChangedModel WithTables(const Model& earlier, const ItemTable& items, TableScope scope, const UserTable& users);

}  // namespace walnut::models
