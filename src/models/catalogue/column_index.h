// For some cells of one column, the items that have each value, and the items in the order of their numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "models/catalogue/attribute_type.h"
#include "models/catalogue/item_sets.h"
#include "tables/string_index.h"

namespace walnut::models {

// The numbers or dates from `low` to `high`, both included.
struct Interval {
  double low = 0;
  double high = 0;

  auto operator<=>(const Interval&) const = default;
};

class ColumnIndex {
 public:
  // An item's cell, as a position in a list of texts.
  struct Entry {
    int32_t text = 0;
    int32_t item = 0;
  };

  // Each item, which is below `item_count`, has at most one entry. The index does not borrow `texts`.
  ColumnIndex(const AttributeType& type, std::span<const std::string_view> texts, std::span<const Entry> entries,
              int32_t item_count);

  const AttributeType& type() const { return type_; }
  bool HasValue(std::string_view value) const { return values_.Find(value) != tables::StringIndex::kAbsent; }

  // Returns one of the items whose number this is.
  std::optional<int32_t> ItemWith(double number) const;

  // Each adds the items that it finds to `items`, and takes little longer than a pass over the words of that set.
  void AddItemsWith(std::string_view value, ItemBits& items) const;
  void AddItemsWithin(Interval interval, ItemBits& items) const;

 private:
  void IndexValues(std::span<const std::string_view> texts, std::span<const Entry> entries, int32_t item_count);
  void IndexNumbers(std::span<const std::string_view> texts, std::span<const Entry> entries, int32_t item_count);

  AttributeType type_;
  tables::StringIndex values_;

  // A value keeps its items in whichever form is smaller: as a list if it is rare, and as bits if it is common.
  std::vector<int64_t> offsets_;  // A rare value's items are those of `listed_` from its offset up to the next.
  std::vector<int32_t> listed_;
  std::vector<int32_t> common_values_;  // Ascending.
  std::vector<ItemBits> common_items_;  // One for each of `common_values_`.

  // These are empty unless the type is ordered. A wide interval is mostly the difference of two prefixes.
  std::vector<double> numbers_;     // Ascending.
  std::vector<int32_t> by_number_;  // The item of each of `numbers_`.
  int64_t prefix_step_ = 1;
  std::vector<ItemBits> prefixes_;  // Prefix p has the first p * prefix_step_ items of `by_number_`.
};

}  // namespace walnut::models
