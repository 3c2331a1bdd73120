#include "data/read/values/short_ids.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/prefetch.h"

namespace walnut::data {
namespace {

constexpr size_t kLongestShortId = 16;
constexpr size_t kSlotsPerRow = 4;  // At least. Then about nine ids in ten get their first slot.

constexpr size_t kChunk = 128;  // The ids whose cache misses overlap.

// A slot holds its row above this many bits, which hold the id's size plus one.
constexpr int kSizeBits = 8;
constexpr uint32_t kSizeMask = (1 << kSizeBits) - 1;

[[gnu::always_inline]] inline IdWords WordsOf(std::string_view id) {
  const size_t last = id.size() - 4;  // It wraps round for a shorter id.
  if (last <= kLongestShortId - 4) [[likely]] {
    const auto four_at = [id](size_t at) {
      uint32_t bytes = 0;
      std::memcpy(&bytes, id.data() + at, sizeof(bytes));
      return uint64_t{bytes};
    };
    // Four loads, which may overlap, cover any size from 4 to 16 without a branch, and read nothing past the end.
    const size_t step = std::min<size_t>(last, 4);
    return {.front = four_at(0) | four_at(step) << 32, .back = four_at(last - step) | four_at(last) << 32};
  }
  if (id.empty() || id.size() > kLongestShortId) return {};
  const auto one_at = [id](size_t at) { return uint64_t{static_cast<uint8_t>(id[at])}; };
  return {.front = one_at(0) | one_at(id.size() / 2) << 8 | one_at(id.size() - 1) << 16, .back = 0};
}

// Returns zero exactly if the words are equal, without a branch.
uint64_t Difference(IdWords a, IdWords b) { return (a.front ^ b.front) | (a.back ^ b.back); }

// The top bits of a product depend on all the bits of its factors. Ids that are made to collide only miss the cache.
size_t SlotOf(IdWords words, size_t size, int shift) {
  return (words.front * 0x9E3779B97F4A7C15 + (words.back + size) * 0xBF58476D1CE4E5B9) >> shift;
}

int ShiftFor(size_t slots) { return 64 - std::countr_zero(slots); }

}  // namespace

void ShortIds::CatchUp(const tables::StringIndex& index) {
  const auto rows = static_cast<size_t>(std::min(index.size(), kMaxRows));
  size_t row = words_.size();
  if (slots_.size() < kSlotsPerRow * rows) {
    slots_.assign(std::bit_ceil(kSlotsPerRow * rows), 0);
    row = 0;
  }
  words_.resize(rows);
  for (; row < rows; ++row) {
    const std::string_view id = index.Key(static_cast<int32_t>(row));
    words_[row] = WordsOf(id);
    if (id.size() > kLongestShortId) continue;
    const size_t first = SlotOf(words_[row], id.size(), ShiftFor(slots_.size()));
    uint32_t& slot = slots_[slots_[first] == 0 ? first : first ^ 1];
    if (slot == 0) slot = static_cast<uint32_t>(row << kSizeBits | (id.size() + 1));
  }
}

size_t ShortIds::Find(std::span<const std::string_view> ids, std::span<int32_t> rows,
                      std::span<uint32_t> missed) const {
  const uint32_t* const slots = slots_.data();  // Local copies can stay in registers.
  const IdWords* const known = words_.data();
  const int shift = ShiftFor(slots_.size());
  size_t misses = 0;
  // The text that streams by keeps pushing the tables out of the CPU's cache, so each loop prefetches for the next.
  for (size_t begin = 0; begin < ids.size(); begin += kChunk) {
    const std::span<const std::string_view> chunk = ids.subspan(begin, std::min(kChunk, ids.size() - begin));
    std::array<IdWords, kChunk> words;
    std::array<const uint32_t*, kChunk> first_slots;
    for (size_t i = 0; i < chunk.size(); ++i) {
      words[i] = WordsOf(chunk[i]);
      first_slots[i] = slots + SlotOf(words[i], chunk[i].size(), shift);
      Prefetch<Cache::kFirst>(first_slots[i]);
    }
    for (size_t i = 0; i < chunk.size(); ++i) Prefetch<Cache::kFirst>(known + (*first_slots[i] >> kSizeBits));
    const auto is_in = [&](uint32_t slot, size_t i) {
      rows[begin + i] = static_cast<int32_t>(slot >> kSizeBits);
      return (Difference(words[i], known[slot >> kSizeBits]) | ((slot & kSizeMask) ^ (chunk[i].size() + 1))) == 0;
    };
    std::array<uint32_t, kChunk> others;
    size_t other_count = 0;
    for (size_t i = 0; i < chunk.size(); ++i) {
      others[other_count] = static_cast<uint32_t>(i);
      other_count += is_in(*first_slots[i], i) ? 0 : 1;
    }
    for (const size_t i : std::span(others).first(other_count)) {
      missed[misses] = static_cast<uint32_t>(begin + i);
      misses += is_in(slots[(first_slots[i] - slots) ^ 1], i) ? 0 : 1;
    }
  }
  return misses;
}

}  // namespace walnut::data
