#pragma once

#include "models/new_tables.h"
#include "walnut/model.h"

namespace walnut::models {

// Does what Model::Update does, and lets the table of items be the whole catalogue.
ChangedModel Updated(const Model& earlier, const Log& log, const ItemTable& items, TableScope scope,
                     const UserTable& users);

}  // namespace walnut::models
