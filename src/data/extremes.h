// Finds the largest values and the latest times of a log, and notes the rows that they were read from.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "core/peers.h"
#include "data/event_log.h"
#include "data/row_places.h"

namespace walnut::data {

// Returns the indexes of the `count` elements with the largest keys, the largest first. Of equal keys, the lower
// index comes first. It takes one fast pass, and then looks again only into the blocks with the largest maxima.
template <typename T, typename Key>
std::vector<int64_t> IndexesOfLargest(std::span<const T> column, int64_t count, const Key& key) {
  constexpr int64_t kBlock = 256;
  const int64_t size = std::ssize(column);
  std::vector<T> maxima(CeilDiv(size, kBlock));
  ParallelFor(std::ssize(maxima), 1024, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      const std::span<const T> part = column.subspan(block * kBlock, std::min(kBlock, size - block * kBlock));
      const auto larger = [](T a, T b) { return std::max(a, b); };
      maxima[block] = std::transform_reduce(part.begin(), part.end(), key(part[0]), larger, key);
    }
  });
  const auto keep_largest = [count](std::vector<int64_t>& indexes, const auto& key_at) {
    const auto is_before = [&](int64_t a, int64_t b) { return key_at(a) != key_at(b) ? key_at(a) > key_at(b) : a < b; };
    const int64_t kept = std::min(count, std::ssize(indexes));
    std::ranges::nth_element(indexes, indexes.begin() + kept, is_before);
    indexes.resize(kept);
    std::ranges::sort(indexes, is_before);
  };
  std::vector<int64_t> blocks(maxima.size());
  std::iota(blocks.begin(), blocks.end(), 0);
  keep_largest(blocks, [&](int64_t block) { return maxima[block]; });
  std::vector<int64_t> indexes;
  for (const int64_t block : blocks) {
    for (int64_t i = block * kBlock; i < std::min(size, (block + 1) * kBlock); ++i) indexes.push_back(i);
  }
  keep_largest(indexes, [&](int64_t index) { return key(column[index]); });
  return indexes;
}

// Fills in `log.extremes` from all peers. It must run while the events are still in the order of reading. An event
// that `places` lacks is named by its source.
void NoteExtremes(EventLog& log, const RowPlaces& places, const Peers& peers = kAlone);

}  // namespace walnut::data
