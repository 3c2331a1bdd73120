#include "data/user_groups.h"

#include <algorithm>
#include <utility>

#include "core/arithmetic.h"
#include "core/parallel.h"

namespace walnut::data {

UserGroups GroupByUser(int32_t user_count, std::span<const int32_t> user, std::span<const int32_t> item,
                       std::span<const float> value, std::span<const int64_t> time) {
  // Each part of the events needs a counter for every user, so parts are only as many as the events repay. The sort is
  // stable, so their number does not show in the result.
  const int64_t events = std::ssize(user);
  const int64_t parts = std::clamp<int64_t>(events / (4 * int64_t{user_count} + 65536), 1, ThreadCount());
  const int64_t grain = std::max<int64_t>(1, CeilDiv(events, parts));

  Matrix<int64_t> places(parts, user_count, 0);
  ParallelFor(events, grain, [&](int64_t begin, int64_t end) {
    const std::span<int64_t> counts = places.Row(begin / grain);
    for (int64_t event = begin; event < end; ++event) ++counts[user[event]];
  });

  UserGroups groups = {.offsets = Buffer<int64_t>(int64_t{user_count} + 1),
                       .item = Buffer<int32_t>(item.size()),
                       .value = Buffer<float>(value.size()),
                       .time = Buffer<int64_t>(time.size())};
  int64_t total = 0;
  for (int32_t row = 0; row < user_count; ++row) {
    groups.offsets[row] = total;
    for (int64_t part = 0; part < parts; ++part) {
      const int64_t count = std::exchange(places(part, row), total);
      total += count;
    }
  }
  groups.offsets[user_count] = total;

  ParallelFor(events, grain, [&](int64_t begin, int64_t end) {
    const std::span<int64_t> next = places.Row(begin / grain);
    for (int64_t event = begin; event < end; ++event) {
      const int64_t place = next[user[event]]++;
      groups.item[place] = item[event];
      if (!value.empty()) groups.value[place] = value[event];
      if (!time.empty()) groups.time[place] = time[event];
    }
  });
  return groups;
}

}  // namespace walnut::data
