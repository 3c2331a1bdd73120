// Transposes the matrix across the ranks: from each rank's rows by user to each rank's rows by item.
#pragma once

#include <cstdint>
#include <vector>

#include "als/sparse_matrix.h"
#include "cluster/world.h"
#include "kernels/sparse_view.h"

namespace walnut::cluster {

// The items that have too many users to fetch all their factors. The entries of these items stay on the users' ranks,
// and each rank sums its own part of their systems.
struct LongRows {
  std::vector<int32_t> items;          // The same on every rank, ascending.
  std::vector<int64_t> offsets = {0};  // These count the items' entries on all ranks together.
  als::SparseMatrix own;               // Its columns are this rank's users.
};

struct ItemRows {
  Bounds bounds;                 // Divides the items among the ranks.
  als::SparseMatrix own;         // Its columns are all ranks' users. A long row is empty here.
  std::vector<int64_t> offsets;  // The offsets that `own` would have if its long rows were not empty.
  LongRows long_rows;
};

// Gives each rank a range of items with an equal share of the work. An item is long if it has more than `longest`
// users.
ItemRows ExchangeByItem(const World& world, const kernels::SparseView& by_user, const Bounds& users, int64_t items,
                        int64_t longest);

}  // namespace walnut::cluster
