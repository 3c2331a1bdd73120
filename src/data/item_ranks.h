// Puts a user's items in order without sorting them. Written by hand because rows are short, and on short rows a
// comparison sort spends most of its time on mispredicted branches, and a radix sort on clearing and summing counts.
#pragma once

#include <cstdint>
#include <span>

#include "core/buffer.h"

namespace walnut::data {

// Its buffers serve user after user, so each thread needs a ranker of its own.
class ItemRanker {
 public:
  explicit ItemRanker(int32_t item_count) : item_count_(item_count) {}

  // Sets ranks[i] to the number of distinct items that are less than items[i], and returns the number of distinct
  // items. The spans have equal lengths, and every item is in [0, item_count).
  size_t Rank(std::span<const int32_t> items, std::span<uint32_t> ranks);

 private:
  int32_t item_count_;
  Buffer<uint64_t> words_;
  Buffer<uint32_t> bits_before_;
};

}  // namespace walnut::data
