// Computes facts about the whole log, of which each trainer has some users. The functions that take a World are
// collective. No result depends on how the users are divided, so a training can be resumed on another number of ranks.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cluster/world.h"
#include "models/kinds/sequence/course.h"
#include "models/model_data.h"

namespace walnut::cluster {

// Returns a hash for each of the shard's histories. It covers the user's id, the history's position among that user's
// visits, and its events.
std::vector<uint64_t> HashHistories(const models::ModelData& shard, const models::sequence::Histories& histories);

// Chooses the whole log's held-out events, and returns this rank's part of them.
models::sequence::HeldOut HoldOut(const World& world, const models::sequence::Histories& histories,
                                  std::span<const uint64_t> hashes, int64_t targets, uint64_t seed);

models::sequence::Census Summed(const World& world, models::sequence::Census census);

// Scores the weights on all ranks' held-out events. There must be at least one such event.
models::sequence::HeldOutScore Score(const World& world, const models::sequence::HeldOut& held_out,
                                     const models::sequence::Weights& weights);

}  // namespace walnut::cluster
