#include "models/catalogue/item_sets.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

namespace walnut::models {
namespace {

// The eight bytes of a mask for each byte of an ItemBits.
constexpr auto kBytesOfBits = [] {
  std::array<std::array<uint8_t, 8>, 256> table = {};
  for (size_t bits = 0; bits < table.size(); ++bits) {
    for (size_t bit = 0; bit < 8; ++bit) table[bits][bit] = (bits >> bit) & 1;
  }
  return table;
}();

}  // namespace

void ItemBits::InsertAll(const ItemBits& other) {
  std::ranges::transform(words_, other.words_, words_.begin(), std::bit_or());
}

void ItemBits::InsertDifference(const ItemBits& these, const ItemBits& without) {
  for (size_t i = 0; i < words_.size(); ++i) words_[i] |= these.words_[i] & ~without.words_[i];
}

void ItemBits::EraseAll(const ItemBits& other) {
  for (size_t i = 0; i < words_.size(); ++i) words_[i] &= ~other.words_[i];
}

void ItemBits::KeepOnly(const ItemBits& other) {
  std::ranges::transform(words_, other.words_, words_.begin(), std::bit_and());
}

void ItemBits::Invert() {
  std::ranges::transform(words_, words_.begin(), std::bit_not());
  if (item_count_ % 64 != 0) words_.back() &= BitOf(item_count_) - 1;
}

bool ItemBits::empty() const { return std::ranges::all_of(words_, std::logical_not()); }

ItemMask ItemBits::ToMask() const {
  ItemMask mask(64 * words_.size());
  uint8_t* out = mask.data();
  for (uint64_t word : words_) {
    for (int byte = 0; byte < 8; ++byte, word >>= 8, out += 8) std::memcpy(out, kBytesOfBits[word & 0xFF].data(), 8);
  }
  mask.resize(item_count_);
  return mask;
}

// Eight items go at a time, since the compiler does not vectorise a plain loop at -O2.
void KeepOnly(std::span<const uint8_t> other, ItemMask& mask) {
  size_t item = 0;
  for (; item + 8 <= other.size(); item += 8) {
    uint64_t these = 0;
    uint64_t others = 0;
    std::memcpy(&these, &mask[item], 8);
    std::memcpy(&others, &other[item], 8);
    these &= others;
    std::memcpy(&mask[item], &these, 8);
  }
  for (; item < other.size(); ++item) mask[item] &= other[item];
}

bool AllowsNothing(const ItemMask& mask) { return mask.empty() || std::memchr(mask.data(), 1, mask.size()) == nullptr; }

}  // namespace walnut::models
