// Gathers events into baskets, for a training, an update and an erasure.
#pragma once

#include <cstdint>
#include <span>

#include "data/event_log.h"
#include "data/interactions.h"
#include "models/baskets/baskets.h"
#include "models/new_events.h"

namespace walnut::models {

// `pairs` must have been built from the same log. `items` starts as the log's, and gains those that only guests have.
Baskets BuildBaskets(const data::EventLog& log, const data::Interactions& pairs, data::Ids& items);

// Returns the model's baskets with the events of a later log added. An item is in a basket only once, so repeated
// events change nothing. The model's ids and pairs must hold the events already, and `earlier` are its former pairs.
Baskets BasketsAfterUpdate(const ModelData& model, const data::Interactions& earlier, const data::EventLog& log,
                           const NewEvents& events);

// Returns the baskets for a model that has forgotten some ids, but still has its old baskets. `old_users` has the old
// row of each user, and `new_items` the new row of each old item, or a negative one.
Baskets BasketsAfterForget(const ModelData& model, std::span<const int32_t> old_users,
                           std::span<const int32_t> new_items);

}  // namespace walnut::models
