// What Model::UpdateItems and Model::UpdateUsers share.
#pragma once

#include "walnut/model.h"

namespace walnut::models {

// Takes in both tables as one change. Either may be empty.
ChangedModel WithTables(const Model& model, const ItemTable& items, const UserTable& users);

}  // namespace walnut::models
