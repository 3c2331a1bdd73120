// Divides a batch whose keys may repeat among the threads.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/prefetch.h"

namespace walnut::ops {

// Some positions in a batch, ascending.
using Shard = Buffer<int64_t>;

// Splits the positions of a batch, whose rows have `width` elements, into at most one shard for each thread. Positions
// with equal labels go to the same shard. So a task for each shard can work on its keys without a lock, and meets the
// rows of each key in the batch's order however many threads there are.
std::vector<Shard> ShardsByLabel(std::span<const int64_t> labels, int64_t width);

// The rows of a shard are scattered over memory, so a loop over one asks for each this many positions before its turn.
inline constexpr size_t kPositionsAhead = 16;

inline void PrefetchFloats(std::span<const float> row) {
  for (size_t at = 0; at < row.size(); at += kAlignment / sizeof(float)) Prefetch(&row[at]);
}

}  // namespace walnut::ops
