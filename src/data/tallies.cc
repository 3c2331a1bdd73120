#include "data/tallies.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace walnut::data {

Tally Tallies::at(int64_t index) const {
  return {.latest = times[kTimes * index],
          .logged = times[kTimes * index + 1],
          .gained = sums[kSums * index],
          .returned = sums[kSums * index + 1],
          .faded = sums[kSums * index + 2]};
}

std::optional<Tally> Tallies::Find(int32_t user, int32_t item) const {
  const std::span<const int32_t> own = ItemsOf(user);
  const auto place = std::ranges::lower_bound(own, item);
  if (place == own.end() || *place != item) return std::nullopt;
  return at(Begin(user) + (place - own.begin()));
}

Tallies JoinTallies(std::span<const std::vector<PairTally>> parts, int32_t user_count) {
  int64_t count = 0;
  for (const std::vector<PairTally>& part : parts) count += std::ssize(part);
  if (count == 0) return {};
  Buffer<int64_t> offsets(int64_t{user_count} + 1, 0);
  Buffer<int32_t> items(count);
  Buffer<int64_t> times(Tallies::kTimes * count);
  Buffer<float> sums(Tallies::kSums * count);
  int64_t index = 0;
  for (const std::vector<PairTally>& part : parts) {
    for (const auto& [user, item, tally] : part) {
      ++offsets[user + 1];
      items[index] = item;
      times[Tallies::kTimes * index] = tally.latest;
      times[Tallies::kTimes * index + 1] = tally.logged;
      sums[Tallies::kSums * index] = tally.gained;
      sums[Tallies::kSums * index + 1] = tally.returned;
      sums[Tallies::kSums * index + 2] = tally.faded;
      ++index;
    }
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return {.offsets = SharedArray(std::move(offsets)),
          .items = SharedArray(std::move(items)),
          .times = SharedArray(std::move(times)),
          .sums = SharedArray(std::move(sums))};
}

}  // namespace walnut::data
