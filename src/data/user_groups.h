#pragma once

#include <cstdint>
#include <span>

#include "core/buffer.h"

namespace walnut::data {

// A log's columns, grouped by user. User u has the events [offsets[u], offsets[u + 1]), in the log's order.
struct UserGroups {
  Buffer<int64_t> offsets;
  std::span<const int32_t> item;
  std::span<const float> value;
  std::span<const int64_t> time;

  // Each of these is as long as its column, and the owner may overwrite the events that it has read. The columns lie
  // here, unless the log was grouped already. Then they are the log's own, and this memory is untouched.
  Buffer<int32_t> item_room;
  Buffer<float> value_room;
  Buffer<int64_t> time_room;
};

// Groups the events with a parallel counting sort. If `value` or `time` is empty, it is empty in the result too. The
// arguments must outlive the result.
UserGroups GroupByUser(int32_t user_count, std::span<const int32_t> user, std::span<const int32_t> item,
                       std::span<const float> value, std::span<const int64_t> time);

}  // namespace walnut::data
