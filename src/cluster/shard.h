// A rank's shard of a log: all the events of its own users, each user's in the order of the log. The users' rows are
// the rank's own, and the rows of the items and the types mean the same on every rank.
#pragma once

#include <filesystem>
#include <span>

#include "cluster/world.h"
#include "data/event_log.h"
#include "walnut/log.h"

namespace walnut::cluster {

// The summary is that of the whole log.
Log ReadShard(const World& world, std::span<const std::filesystem::path> paths, const ReadOptions& options);

// Gives the first rank the events of `share` of all users, and the others none.
data::EventLog GatherSample(const World& world, const data::EventLog& shard, double share, uint64_t seed);

}  // namespace walnut::cluster
