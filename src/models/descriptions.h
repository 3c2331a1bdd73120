// The tables that describe a model's items and users, and the features that it takes from them.
#pragma once

#include "data/event_log.h"
#include "models/catalogue/attributes.h"
#include "models/features/space.h"

namespace walnut::models {

// One side's table. Copies share it.
struct Description {
  Attributes table;
  features::Space space;          // Empty unless the model learns from the table.
  bool may_drop_columns = false;  // Whether the tuning chooses among the columns.
};

struct Descriptions {
  Description items;
  Description users;

  bool has_features() const { return !items.space.empty() || !users.space.empty(); }
};

// Returns the table of users without those that the log's journals erase.
Attributes WithoutErased(const Attributes& users, const data::EventLog& log);

// Returns the table of users with only the columns that the features read. Nothing else about a user is stored.
Attributes WithFeatureColumns(const Attributes& users, const features::Space& space);

}  // namespace walnut::models
