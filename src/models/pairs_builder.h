#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "data/interactions.h"

namespace walnut::models {

// Builds a matrix of pairs, which must be added in order of user and then of item.
class PairsBuilder {
 public:
  PairsBuilder(int64_t most_pairs, bool has_times) : has_times_(has_times) {
    items_.reserve(most_pairs);
    strengths_.reserve(most_pairs);
    times_.reserve(has_times ? most_pairs : 0);
  }

  void Add(int32_t item, float strength, int64_t time) {
    items_.push_back(item);
    strengths_.push_back(strength);
    if (has_times_) times_.push_back(time);
  }

  void AddTally(int32_t item, const data::Tally& tally) { tallies_.push_back({users(), item, tally}); }

  void EndUser() { offsets_.push_back(std::ssize(items_)); }

  data::Interactions Finish(int32_t item_count, int64_t latest_time) && {
    if (std::ranges::all_of(strengths_, [](float strength) { return strength == 1; })) strengths_ = Buffer<float>();
    data::Tallies tallies = data::JoinTallies({&tallies_, 1}, users());
    return {.item_count = item_count,
            .offsets = SharedArray(std::move(offsets_)),
            .items = SharedArray(std::move(items_)),
            .strengths = SharedArray(std::move(strengths_)),
            .times = SharedArray(std::move(times_)),
            .latest_time = latest_time,
            .tallies = std::move(tallies)};
  }

 private:
  int32_t users() const { return static_cast<int32_t>(offsets_.size() - 1); }

  bool has_times_;
  Buffer<int64_t> offsets_ = {0};
  Buffer<int32_t> items_;
  Buffer<float> strengths_;
  Buffer<int64_t> times_;
  std::vector<data::PairTally> tallies_;
};

}  // namespace walnut::models
