// For one column of attributes, the items that have each value.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "models/catalogue/attributes.h"
#include "tables/string_index.h"

namespace walnut::models {

// A set of items. Item i is bit i % 64 of word i / 64.
using ItemBits = std::vector<uint64_t>;

class ColumnIndex {
 public:
  // `item_of_row` gives each row of the table its item, which is below `item_count`, or StringIndex::kAbsent.
  ColumnIndex(const Attributes& attributes, int32_t column, std::span<const int32_t> item_of_row, int32_t item_count);

  // Returns the numbers of those values of a condition, such as "jazz|folk", that some item has. They are ascending
  // and distinct, so two conditions with the same numbers mean the same.
  std::vector<int32_t> Find(std::string_view alternatives) const;

  // Adds the items that have the value to `items`. This takes no longer than a pass over the words of the set.
  void AddItems(int32_t value, ItemBits& items) const;

 private:
  tables::StringIndex values_;

  // A value keeps its items in whichever form is smaller: as a list if it is rare, and as bits if it is common.
  std::vector<int64_t>
      offsets_;  // A rare value's items are listed_[offsets_[value]] up to listed_[offsets_[value + 1]].
  std::vector<int32_t> listed_;
  std::vector<int32_t> common_values_;  // Ascending.
  std::vector<ItemBits> common_items_;  // One for each of `common_values_`.
};

}  // namespace walnut::models
