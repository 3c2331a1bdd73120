// What the trainers work out together about a log of which each has some users. All of it is collective, and none of it
// depends on how the users are shared out, so a training can be resumed on another number of ranks.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cluster/world.h"
#include "models/kinds/sequence/course.h"
#include "models/model_data.h"

namespace walnut::cluster {

// For each of the shard's histories, a hash of its user's id, its place among their visits, and its events.
std::vector<uint64_t> HashHistories(const models::ModelData& shard, const models::sequence::Histories& histories);

// This rank's part of the events that the whole log holds out.
models::sequence::HeldOut HoldOut(const World& world, const models::sequence::Histories& histories,
                                  std::span<const uint64_t> hashes, int64_t targets, uint64_t seed);

models::sequence::Census Summed(const World& world, models::sequence::Census census);

// Over all ranks' held-out events, of which there must be one at least.
models::sequence::HeldOutScore Score(const World& world, const models::sequence::HeldOut& held_out,
                                     const models::sequence::Weights& weights);

}  // namespace walnut::cluster
