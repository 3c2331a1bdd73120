// In a bitmap of a user's items, an item's rank is the number of set bits before its own. A bitmap of a large catalogue
// would be nearly empty, so it is built as a tree: a bit of one level stands for a word of the next, and only the words
// whose bits are set exist. An item's rank in one level is then the index of its word in the next.
#include "data/item_ranks.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/item_ranks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace walnut::data::HWY_NAMESPACE {
namespace {

// Sets the bit `(item >> shift) % 64` of the word `word_of(i)` for each item i, and then writes each item's rank among
// the set bits. Returns their number. It is compiled for each target to get the instruction that counts bits.
template <typename WordOf>
HWY_INLINE size_t RankBits(std::span<const int32_t> items, int shift, WordOf word_of, std::span<uint64_t> words,
                           uint32_t* bits_before, uint32_t* ranks) {
  const size_t count = items.size();  // GCC unrolls no loop whose condition makes a call.
  const size_t word_count = words.size();
  std::ranges::fill(words, 0);
#pragma GCC unroll 2
  for (size_t i = 0; i < count; ++i) words[word_of(i)] |= uint64_t{1} << (items[i] >> shift & 63);
  size_t bits = 0;
#pragma GCC unroll 8
  for (size_t word = 0; word < word_count; ++word) {
    bits_before[word] = static_cast<uint32_t>(bits);
    bits += hwy::PopCount(words[word]);
  }
#pragma GCC unroll 2
  for (size_t i = 0; i < count; ++i) {
    const size_t word = word_of(i);
    const uint64_t lower = words[word] & ((uint64_t{1} << (items[i] >> shift & 63)) - 1);
    ranks[i] = bits_before[word] + static_cast<uint32_t>(hwy::PopCount(lower));
  }
  return bits;
}

// The top level has `top_words` words, each bit of which stands for 2^shift items. The two arrays are scratch.
size_t RankInTree(std::span<const int32_t> items, int shift, size_t top_words, uint64_t* words, uint32_t* bits_before,
                  uint32_t* ranks) {
  const auto top_word = [items, shift](size_t i) { return static_cast<size_t>(items[i] >> shift >> 6); };
  const auto lower_word = [ranks](size_t i) { return ranks[i]; };
  size_t bits = RankBits(items, shift, top_word, {words, top_words}, bits_before, ranks);
  while ((shift -= 6) >= 0) bits = RankBits(items, shift, lower_word, {words, bits}, bits_before, ranks);
  return bits;
}

}  // namespace
}  // namespace walnut::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::data {

HWY_EXPORT(RankInTree);

size_t ItemRanker::Rank(std::span<const int32_t> items, std::span<uint32_t> ranks) {
  if (std::ranges::adjacent_find(items, std::greater_equal()) == items.end()) {
    std::iota(ranks.begin(), ranks.end(), 0U);
    return items.size();
  }
  // One more level costs about as much as this many words in the top one.
  const size_t most_words = 8 * items.size() + 64;
  int shift = 0;
  size_t top_words = item_count_ / 64 + 1;
  for (; top_words > most_words; shift += 6) top_words = top_words / 64 + 1;
  if (const size_t words = shift == 0 ? top_words : std::max(top_words, items.size()); words_.size() < words) {
    words_.resize(words);
    bits_before_.resize(words);
  }
  return WALNUT_DISPATCH(RankInTree)(items, shift, top_words, words_.data(), bits_before_.data(), ranks.data());
}

}  // namespace walnut::data
#endif
