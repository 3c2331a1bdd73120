// Keeps whole items from a fit, to see how well their features alone find their users.
#pragma once

#include <cstdint>
#include <vector>

#include "data/interactions.h"
#include "kernels/sparse_view.h"
#include "models/tuning.h"

namespace walnut::models::wals {

struct ItemHoldOut {
  data::Interactions rest;     // The pairs to fit on.
  std::vector<int32_t> items;  // Those that are held out, in ascending order.
  bool has_new_items = false;  // Whether they are new in the validation's latest events, and not a random part.

  // A sample of the users who have items on both sides. wanted[i] has the positions in `items` of those of users[i].
  std::vector<int32_t> users;
  std::vector<std::vector<int32_t>> wanted;
};

// `pairs` are those of the validation's events. Items that are really new are most like those to come, so a validation
// by time gives those, if they have enough users. Otherwise a random fifth is held out, and at most a few thousand.
// Only items that have tokens are taken.
ItemHoldOut HoldOutItems(const Validation& validation, const data::Interactions& pairs,
                         const kernels::SparseView& features, uint64_t seed);

}  // namespace walnut::models::wals
