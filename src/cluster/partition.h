// Who owns which rows.
#pragma once

#include <cstdint>
#include <span>

#include "cluster/world.h"
#include "core/buffer.h"
#include "data/ids.h"

namespace walnut::cluster {

// Cuts a list into `parts` runs of about equal work.
Bounds CutByWork(std::span<const int64_t> work, int parts);

// The rank whose run holds the index.
int OwnerOf(int64_t index, const Bounds& bounds);

// All ranks' ids, numbered in the order of their hashes. So a row is the same for any number of ranks.
struct Partition {
  data::Ids own;  // The rows from bounds[rank] on.
  Bounds bounds;
  Buffer<int32_t> rows;  // Of the ids that this rank brought.
};

// The first `owners` ranks each get a range of hashes, with an equal share of the events in all ranks' `column`.
// Throws ResourceExhausted if a model could not hold the ids, which are those of the `noun`.
Partition PartitionIds(const World& world, const data::Ids& ids, std::span<const int32_t> column, int owners,
                       std::string_view noun);

// Each rank's ids in turn. The second leaves all but the first rank with none.
data::Ids AllGatherIds(const World& world, const data::Ids& own);
data::Ids GatherIds(const World& world, const data::Ids& own);

}  // namespace walnut::cluster
