#include "data/user_groups.h"

#include "core/counting_sort.h"

namespace walnut::data {

UserGroups GroupByUser(int32_t user_count, std::span<const int32_t> user, std::span<const int32_t> item,
                       std::span<const float> value, std::span<const int64_t> time) {
  UserGroups groups = {.offsets = Buffer<int64_t>(int64_t{user_count} + 1),
                       .item = Buffer<int32_t>(item.size()),
                       .value = Buffer<float>(value.size()),
                       .time = Buffer<int64_t>(time.size())};
  const auto user_of = [user](int64_t event) { return user[event]; };
  CountingSort(std::ssize(user), groups.offsets, user_of, [=, &groups](int64_t event, int64_t place) {
    groups.item[place] = item[event];
    if (!value.empty()) groups.value[place] = value[event];
    if (!time.empty()) groups.time[place] = time[event];
  });
  return groups;
}

}  // namespace walnut::data
