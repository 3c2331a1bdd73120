// The matrix by item, made from every rank's rows by user.
#pragma once

#include <cstdint>
#include <vector>

#include "als/sparse_matrix.h"
#include "cluster/world.h"
#include "kernels/sparse_view.h"

namespace walnut::cluster {

// Items with too many users to fetch. Their entries stay with the users, and each rank sums its part of their systems.
struct LongRows {
  std::vector<int32_t> items;          // The same on every rank, ascending.
  std::vector<int64_t> offsets = {0};  // Of their entries on all ranks together.
  als::SparseMatrix own;               // Its columns are this rank's users.
};

struct ItemRows {
  Bounds bounds;                 // Of the items.
  als::SparseMatrix own;         // Its columns are all ranks' users. A long row is empty here.
  std::vector<int64_t> offsets;  // Of the same rows, with the entries of the long ones.
  LongRows long_rows;
};

// Each rank gets a run of the items, with an equal share of the work. An item with more users than `longest` is long.
ItemRows ExchangeByItem(const World& world, const kernels::SparseView& by_user, const Bounds& users, int64_t items,
                        int64_t longest);

}  // namespace walnut::cluster
