// Decides which rank owns which rows.
#pragma once

#include <cstdint>
#include <span>

#include "cluster/world.h"
#include "core/buffer.h"
#include "data/ids.h"

namespace walnut::cluster {

// Cuts a list into `parts` runs of about equal work.
Bounds CutByWork(std::span<const int64_t> work, int parts);

// Returns the rank whose range in `bounds` holds `index`.
int OwnerOf(int64_t index, const Bounds& bounds);

// The ids of all ranks, numbered in the order of their hashes, so that an id has the same row on any number of ranks.
struct Partition {
  data::Ids own;  // The ids that this rank owns. Their rows start at bounds[rank].
  Bounds bounds;
  Buffer<int32_t> rows;  // The row of each id that this rank passed to PartitionIds.
};

// Gives each of the first `owners` ranks a range of hashes, with an equal share of the events in all ranks' `column`.
// Throws ResourceExhausted if there are more ids than a model can hold; `noun` names them in that message.
Partition PartitionIds(const World& world, const data::Ids& ids, std::span<const int32_t> column, int owners,
                       std::string_view noun);

// These concatenate all ranks' ids in the order of the ranks. AllGatherIds returns them on every rank. GatherIds
// returns them on the first rank, and no ids on the others.
data::Ids AllGatherIds(const World& world, const data::Ids& own);
data::Ids GatherIds(const World& world, const data::Ids& own);

}  // namespace walnut::cluster
