// Which items tend to follow which.
#pragma once

#include "models/kinds/neighbours/link_table.h"
#include "models/model_data.h"

namespace walnut::models::blend {

// Links each item to those of the next three visits, with the weights 1, ½ and ¼. Both visits are scaled by
// size^-0.5, and the sum is divided by √(d_i d_j), where d is an item's number of users.
neighbours::LinkTable FitTransitions(const ModelData& model);

}  // namespace walnut::models::blend
