#pragma once

#include <cstdint>
#include <span>

#include "core/buffer.h"

namespace walnut::data {

// A log's columns, grouped by user. User u has the events [offsets[u], offsets[u + 1]), in the log's order.
struct UserGroups {
  Buffer<int64_t> offsets;
  Buffer<int32_t> item;
  Buffer<float> value;
  Buffer<int64_t> time;
};

// Groups the events with a parallel counting sort. If `value` or `time` is empty, it is empty in the result too.
UserGroups GroupByUser(int32_t user_count, std::span<const int32_t> user, std::span<const int32_t> item,
                       std::span<const float> value, std::span<const int64_t> time);

}  // namespace walnut::data
