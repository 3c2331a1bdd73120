// The part of an update that takes in newer tables of items and users.
#pragma once

#include "data/event_log.h"
#include "models/scorer.h"
#include "walnut/model.h"

namespace walnut::models {

// Each merges the table into the model's, and adds to `stale` the rows whose vectors must follow. `log` is that of the
// same update, and may be empty. So may the table.
void TakeItemTable(const ItemTable& table, const data::EventLog& log, ModelData& model, StaleRows& stale,
                   ChangeReport& report);
void TakeUserTable(const UserTable& table, const data::EventLog& log, ModelData& model, StaleRows& stale,
                   ChangeReport& report);

// Takes in both tables as one change, without a log.
ChangedModel WithTables(const Model& earlier, const ItemTable& items, const UserTable& users);

}  // namespace walnut::models
