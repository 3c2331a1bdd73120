#include "models/catalogue/column_index.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/arithmetic.h"
#include "core/counting_sort.h"
#include "core/function_ref.h"
#include "core/trim_and_wrap.h"
#include "models/catalogue/cell_parts.h"

namespace walnut::models {
namespace {

// A cell's values are its parts and the whole. Where bars divide a cell, its commas belong to the parts, and the whole
// is not a value, since a condition is divided at its bars too.
void ForEachValue(std::string_view cell, FunctionRef<void(std::string_view)> visit) {
  if (cell.find('|') != std::string_view::npos) return ForEachPart(cell, "|", visit);
  visit(Trimmed(cell, kAroundValue));
  if (cell.find_first_of(",;") != std::string_view::npos) ForEachPart(cell, ",;", visit);
}

void SortDistinct(std::vector<int32_t>& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
}

void InsertItem(int32_t item, ItemBits& items) { items[item / 64] |= uint64_t{1} << (item % 64); }

}  // namespace

ColumnIndex::ColumnIndex(const Attributes& attributes, int32_t column, std::span<const int32_t> item_of_row,
                         int32_t item_count) {
  // Sorting by text lets each distinct cell be split once.
  std::vector<uint64_t> texts_and_items;
  for (int32_t row = 0; row < std::ssize(item_of_row); ++row) {
    if (item_of_row[row] == tables::StringIndex::kAbsent) continue;
    texts_and_items.push_back(static_cast<uint64_t>(attributes.TextAt(row, column)) << 32 | item_of_row[row]);
  }
  std::ranges::sort(texts_and_items);

  std::vector<std::pair<int32_t, int32_t>> values_and_items;
  std::vector<int32_t> cell_values;
  int32_t split_text = -1;
  for (const uint64_t entry : texts_and_items) {
    if (const auto text = static_cast<int32_t>(entry >> 32); std::exchange(split_text, text) != text) {
      cell_values.clear();
      ForEachValue(attributes.texts.Key(text),
                   [&](std::string_view value) { cell_values.push_back(values_.Add(value)); });
      SortDistinct(cell_values);
    }
    for (const int32_t value : cell_values) values_and_items.emplace_back(value, static_cast<int32_t>(entry));
  }

  std::vector<int64_t> bounds(values_.size() + size_t{1});
  std::vector<int32_t> by_value(values_and_items.size());
  CountingSort(
      std::ssize(by_value), bounds, [&](int64_t i) { return values_and_items[i].first; },
      [&](int64_t i, int64_t slot) { by_value[slot] = values_and_items[i].second; });

  const int64_t words = CeilDiv(item_count, 64);
  offsets_.reserve(bounds.size());
  offsets_.push_back(0);
  for (int32_t value = 0; value < values_.size(); ++value) {
    const std::span items(by_value.begin() + bounds[value], by_value.begin() + bounds[value + 1]);
    if (std::ssize(items) <= 2 * words) {
      listed_.insert(listed_.end(), items.begin(), items.end());
    } else {
      common_values_.push_back(value);
      ItemBits& bits = common_items_.emplace_back(words);
      for (const int32_t item : items) InsertItem(item, bits);
    }
    offsets_.push_back(std::ssize(listed_));
  }
}

std::vector<int32_t> ColumnIndex::Find(std::string_view alternatives) const {
  std::vector<int32_t> found;
  ForEachPart(alternatives, "|", [&](std::string_view text) {
    if (const int32_t value = values_.Find(text); value != tables::StringIndex::kAbsent) found.push_back(value);
  });
  SortDistinct(found);
  return found;
}

void ColumnIndex::AddItems(int32_t value, ItemBits& items) const {
  for (int64_t i = offsets_[value]; i < offsets_[value + 1]; ++i) InsertItem(listed_[i], items);
  if (offsets_[value] != offsets_[value + 1]) return;
  const ItemBits& bits = common_items_[std::ranges::lower_bound(common_values_, value) - common_values_.begin()];
  std::ranges::transform(items, bits, items.begin(), std::bit_or());
}

}  // namespace walnut::models
