// Sets of items, in the two forms that filters use.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace walnut::models {

// One byte for each item: 1 if it is in the set, and otherwise 0. This is the form that a scan reads.
using ItemMask = std::vector<uint8_t>;

// Removes from the mask the items that `other` lacks. An empty span stands for all items.
void KeepOnly(std::span<const uint8_t> other, ItemMask& mask);

bool AllowsNothing(const ItemMask& mask);

// One bit for each item, which makes whole sets quick to combine. Two sets that meet must have one item count.
class ItemBits {
 public:
  explicit ItemBits(int32_t item_count) : item_count_(item_count), words_((item_count + size_t{63}) / 64) {}

  // Returns the length at which a list of items takes as much memory as their bits.
  static int64_t LongestList(int32_t item_count) { return item_count / 32 + 1; }

  bool Has(int32_t item) const { return (words_[item / 64] & BitOf(item)) != 0; }
  void Insert(int32_t item) { words_[item / 64] |= BitOf(item); }
  void Erase(int32_t item) { words_[item / 64] &= ~BitOf(item); }

  void InsertAll(const ItemBits& other);
  void InsertDifference(const ItemBits& these, const ItemBits& without);
  void EraseAll(const ItemBits& other);
  void KeepOnly(const ItemBits& other);
  void Invert();

  bool empty() const;
  ItemMask ToMask() const;

 private:
  static uint64_t BitOf(int32_t item) { return uint64_t{1} << (item % 64); }

  int32_t item_count_;
  std::vector<uint64_t> words_;  // The bits past the last item are zero.
};

}  // namespace walnut::models
