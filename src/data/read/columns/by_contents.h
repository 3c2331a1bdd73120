// Finds the user and the item of a table without useful names from how its columns depend on each other.
#pragma once

#include <vector>

#include "data/read/columns/choice.h"

namespace walnut::data {

// One way to read the table.
struct IdReading {
  size_t user = 0;
  size_t item = 0;
  std::vector<size_t> details;  // The columns that it accounts for, as a user's sessions or an item's categories.
};

// Weighs the ids that `choice` has by position against the other pairs of `places`. Returns the best reading, or the
// two best if the cells favour neither, or none if the cells tell too little.
std::vector<IdReading> BestReadings(const Choice& choice, const std::vector<size_t>& places);

// Returns the role that most of a column's first ids are spelt for, as `u17` and an email address are for a user.
std::optional<Role> SpeltRole(const Column& column);

}  // namespace walnut::data
