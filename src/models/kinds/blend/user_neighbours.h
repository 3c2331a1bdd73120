// Finds the users whose histories are most like a given one.
#pragma once

#include <cstdint>
#include <span>

#include "data/interactions.h"
#include "models/kinds/blend/item_facts.h"
#include "models/kinds/blend/past.h"
#include "models/kinds/neighbours/link_table.h"

namespace walnut::models::blend {

// Links each item to some of its users, with the weight d^-0.5 for a user of d items. It keeps those with the shortest
// histories, who weigh most, so that an item that everyone has costs no more than any other.
neighbours::LinkTable LinkItemsToUsers(const data::Interactions& pairs);

// Returns the users nearest to a history, of which `latest` are the items to go by, with weights that sum to 1.
//
// A user who has nothing beyond the history is left out. That covers the history's own user, who therefore gets the
// same answer by id as by history.
ItemList NearestUsers(const data::Interactions& pairs, const neighbours::LinkTable& users_of_items,
                      const ItemFacts& facts, const Past& past, std::span<const int32_t> latest);

}  // namespace walnut::models::blend
