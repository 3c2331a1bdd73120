// A rank's shard of a log holds all the events of that rank's users, each user's in the order of the log. Users are
// numbered within the rank. Items and event types have the same numbers on every rank.
#pragma once

#include <filesystem>
#include <span>

#include "cluster/world.h"
#include "data/event_log.h"
#include "walnut/log.h"

namespace walnut::cluster {

// Returns this rank's shard, with the summary of the whole log.
Log ReadShard(const World& world, std::span<const std::filesystem::path> paths, const ReadOptions& options);

// Samples a `share` of all users. Returns their events on the first rank, and an empty log on the others.
data::EventLog GatherSample(const World& world, const data::EventLog& shard, double share, uint64_t seed);

}  // namespace walnut::cluster
