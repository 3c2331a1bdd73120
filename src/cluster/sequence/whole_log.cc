#include "cluster/sequence/whole_log.h"

#include <algorithm>

#include "core/hash.h"

namespace walnut::cluster {
namespace {

using models::sequence::HeldOut;
using models::sequence::Histories;

// A history's lot in the draw for holding out.
struct Lot {
  uint64_t number = 0;
  int64_t length = 0;
  int64_t history = 0;
  int64_t rank = 0;
};

void KeepFirst(Buffer<Lot>& lots) {
  const int64_t kept = std::min(std::ssize(lots), HeldOut::kMostEvents);
  std::ranges::partial_sort(lots, lots.begin() + kept, {}, &Lot::number);
  lots.resize(kept);
}

}  // namespace

// Checkpoints depend on these values, so they can never change.
std::vector<uint64_t> HashHistories(const models::ModelData& shard, const Histories& histories) {
  std::vector<uint64_t> hashes(histories.size());
  const SharedArray<int64_t>& starts = shard.timelines.offsets;
  int32_t user = 0;
  for (int64_t h = 0; h < histories.size(); ++h) {
    while (starts[user + 1] <= histories.offsets[h]) ++user;
    uint64_t hash = Hash(shard.users.Key(user), histories.offsets[h] - starts[user]);
    for (int64_t at = histories.offsets[h]; at < histories.offsets[h + 1]; ++at) {
      const auto [item, type, time] = histories[at];
      for (const int64_t field : {int64_t{item}, int64_t{type}, time}) hash = Mix(hash + field);
    }
    hashes[h] = hash;
  }
  return hashes;
}

HeldOut HoldOut(const World& world, const Histories& histories, std::span<const uint64_t> hashes, int64_t targets,
                uint64_t seed) {
  Buffer<Lot> lots;
  for (int64_t h = 0; h < histories.size(); ++h) {
    if (histories.Length(h) > 1) lots.push_back({Random(seed, hashes[h]).Next(), histories.Length(h), h, world.rank()});
  }
  KeepFirst(lots);
  lots = world.AllGather<Lot>(lots).elements;
  KeepFirst(lots);

  std::vector<int64_t> lengths(lots.size());
  std::ranges::transform(lots, lengths.begin(), &Lot::length);
  const std::vector<int32_t> shares = HeldOut::Shares(lengths, targets);
  HeldOut held_out(histories);
  for (size_t i = 0; i < shares.size(); ++i) {
    if (lots[i].rank == world.rank()) held_out.Add(lots[i].history, shares[i]);
  }
  return held_out;
}

models::sequence::Census Summed(const World& world, models::sequence::Census census) {
  world.SumEach(census.counts);
  census.targets = world.Sum(census.targets);
  census.held_out_events = world.Sum(census.held_out_events);
  return census;
}

models::sequence::HeldOutScore Score(const World& world, const HeldOut& held_out,
                                     const models::sequence::Weights& weights) {
  const auto own = held_out.size() > 0 ? held_out.Score(weights) : models::sequence::HeldOutScore();
  const auto events = static_cast<double>(held_out.size());
  std::vector sums = {events * own.hit_rate, events * own.ndcg, events};
  world.SumEach(sums);
  return {sums[0] / sums[2], sums[1] / sums[2]};
}

}  // namespace walnut::cluster
