// Each item's nearest items, by the users that they share.
#pragma once

#include <cstdint>
#include <span>

#include "core/sparse_map.h"
#include "data/interactions.h"
#include "models/factors.h"
#include "models/kinds/neighbours/link_table.h"

namespace walnut::models::neighbours {

// Returns the links of an item that has `users` users: those with the largest sums[target] · scale · scales[target].
// An item with few users gets few links, so a table has at most a fixed number for each pair of the log.
ItemList StrongestLinks(const SparseMap<float>& sums, float scale, std::span<const float> scales, int64_t users);

// With d for a degree, the link from i to j weighs S_ij = Σ w_u / √(d_i d_j) over the users who have both. A user's
// weight w_u goes as d_u^-0.5, and has a mean of 1 over the pairs. Only each user's latest items count.
struct ItemNeighbours {
  LinkTable links;

  // [items, 1]: d^0.25. An item of a history votes with the inverse of this, since a rare item says more about its
  // user. The votes for an item are multiplied by it, since a common item is the likelier choice.
  Factors boosts;

  static ItemNeighbours Fit(const data::Interactions& pairs);
  static ItemNeighbours Load(const PartReader& part, int32_t items);
  void Save(PartWriter part) const;

  // Links the `stale` items anew, in both directions. They ascend, and include every item that this table lacks.
  ItemNeighbours Updated(const data::Interactions& pairs, std::span<const int32_t> stale) const;

  float boost(int32_t item) const { return boosts.elements()[item]; }
};

}  // namespace walnut::models::neighbours
