#include "ops/training/shards.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/hash.h"
#include "core/parallel.h"
#include "ops/training/training_ops.h"

namespace walnut::ops {

std::vector<Shard> ShardsByLabel(std::span<const int64_t> labels, int64_t width) {
  const int64_t count = std::min<int64_t>(ThreadCount(), CeilDiv(std::ssize(labels), RowGrain(width)));
  std::vector<Shard> shards(count);
  ParallelFor(count, 1, [&shards, labels, count](int64_t index, int64_t) {
    Shard positions(labels.size());
    size_t size = 0;
    for (int64_t i = 0; i < std::ssize(labels); ++i) {  // A branch here would often be mispredicted.
      positions[size] = i;
      size += (static_cast<int64_t>(Mix(labels[i]) >> 32) * count >> 32) == index;
    }
    positions.resize(size);
    shards[index] = std::move(positions);
  });
  return shards;
}

}  // namespace walnut::ops
