#include "data/user_groups.h"

#include <algorithm>
#include <atomic>

#include "core/counting_sort.h"
#include "core/parallel.h"

namespace walnut::data {
namespace {

// Users are numbered in order of first appearance, so they ascend in any log that keeps each user's events together.
bool IsGrouped(std::span<const int32_t> user) {
  std::atomic<bool> ascends = true;
  ParallelFor(std::ssize(user) - 1, int64_t{1} << 16, [&](int64_t begin, int64_t end) {
    if (ascends && !std::ranges::is_sorted(user.subspan(begin, end - begin + 1))) ascends = false;
  });
  return ascends;
}

// Fills the offsets of users that ascend.
void FindOffsets(std::span<const int32_t> user, std::span<int64_t> offsets) {
  ParallelFor(std::ssize(offsets), int64_t{1} << 10, [&](int64_t begin, int64_t end) {
    auto first = std::ranges::lower_bound(user, begin);
    for (int64_t row = begin; row < end; ++row) {
      first = std::find_if(first, user.end(), [row](int32_t other) { return other >= row; });
      offsets[row] = first - user.begin();
    }
  });
}

}  // namespace

UserGroups GroupByUser(int32_t user_count, std::span<const int32_t> user, std::span<const int32_t> item,
                       std::span<const float> value, std::span<const int64_t> time) {
  UserGroups groups = {.offsets = Buffer<int64_t>(int64_t{user_count} + 1),
                       .item = item,
                       .value = value,
                       .time = time,
                       .item_room = Buffer<int32_t>(item.size()),
                       .value_room = Buffer<float>(value.size()),
                       .time_room = Buffer<int64_t>(time.size())};
  if (!user.empty() && IsGrouped(user)) {
    FindOffsets(user, groups.offsets);
    return groups;
  }
  const auto user_of = [user](int64_t event) { return user[event]; };
  CountingSort(std::ssize(user), groups.offsets, user_of, [=, &groups](int64_t event, int64_t place) {
    groups.item_room[place] = item[event];
    if (!value.empty()) groups.value_room[place] = value[event];
    if (!time.empty()) groups.time_room[place] = time[event];
  });
  groups.item = groups.item_room;
  groups.value = groups.value_room;
  groups.time = groups.time_room;
  return groups;
}

}  // namespace walnut::data
