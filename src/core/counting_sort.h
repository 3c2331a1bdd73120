#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "core/arithmetic.h"
#include "core/buffer.h"
#include "core/parallel.h"

namespace walnut {

// A stable, parallel counting sort of the items [0, count) by `group_of(item)`. Calls `place(item, slot)` once for each
// item, and fills `offsets` so that group g has the slots [offsets[g], offsets[g + 1]). Requires every group number to
// be below offsets.size() - 1.
template <typename GroupOf, typename Place>
void CountingSort(int64_t count, std::span<int64_t> offsets, const GroupOf& group_of, const Place& place) {
  // The items are cut into bands, and one task counts and later places each band. The number of bands is limited so
  // that their counters take no more memory than the items.
  constexpr int64_t kSmallestBand = 1 << 14;
  const int64_t groups = std::ssize(offsets) - 1;
  const int64_t bands = std::clamp<int64_t>(count / (2 * groups + kSmallestBand), 1, ThreadCount());
  const int64_t band_size = std::max<int64_t>(CeilDiv(count, bands), 1);
  Matrix<int64_t> cursors(bands, groups, 0);
  ParallelFor(count, band_size, [&](int64_t begin, int64_t end) {
    const std::span<int64_t> counts = cursors.Row(begin / band_size);
    for (int64_t item = begin; item < end; ++item) ++counts[group_of(item)];
  });

  int64_t placed = offsets[0] = 0;
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t band = 0; band < bands; ++band) placed += std::exchange(cursors(band, group), placed);
    offsets[group + 1] = placed;
  }

  ParallelFor(count, band_size, [&](int64_t begin, int64_t end) {
    const std::span<int64_t> cursor = cursors.Row(begin / band_size);
    for (int64_t item = begin; item < end; ++item) place(item, cursor[group_of(item)]++);
  });
}

}  // namespace walnut
