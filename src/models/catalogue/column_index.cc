#include "models/catalogue/column_index.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/counting_sort.h"

namespace walnut::models {

ColumnIndex::ColumnIndex(const AttributeType& type, std::span<const std::string_view> texts,
                         std::span<const Entry> entries, int32_t item_count)
    : type_(type) {
  IndexValues(texts, entries, item_count);
  if (type.is_ordered()) IndexNumbers(texts, entries, item_count);
}

void ColumnIndex::IndexValues(std::span<const std::string_view> texts, std::span<const Entry> entries,
                              int32_t item_count) {
  std::vector<int32_t> text_values;  // Those of text t start at text_offsets[t].
  std::vector<int64_t> text_offsets = {0};
  for (const std::string_view text : texts) {
    type_.ForEachValue(text, [&](std::string_view value) { text_values.push_back(values_.Add(value)); });
    text_offsets.push_back(std::ssize(text_values));
  }
  std::vector<std::pair<int32_t, int32_t>> values_and_items;
  for (const auto [text, item] : entries) {
    for (int64_t i = text_offsets[text]; i < text_offsets[text + 1]; ++i) {
      values_and_items.emplace_back(text_values[i], item);
    }
  }

  std::vector<int64_t> bounds(values_.size() + size_t{1});
  std::vector<int32_t> by_value(values_and_items.size());
  CountingSort(
      std::ssize(by_value), bounds, [&](int64_t i) { return values_and_items[i].first; },
      [&](int64_t i, int64_t slot) { by_value[slot] = values_and_items[i].second; });

  offsets_.reserve(bounds.size());
  offsets_.push_back(0);
  for (int32_t value = 0; value < values_.size(); ++value) {
    const std::span items(by_value.begin() + bounds[value], by_value.begin() + bounds[value + 1]);
    if (std::ssize(items) <= ItemBits::LongestList(item_count)) {
      listed_.insert(listed_.end(), items.begin(), items.end());
    } else {
      common_values_.push_back(value);
      ItemBits& bits = common_items_.emplace_back(item_count);
      for (const int32_t item : items) bits.Insert(item);
    }
    offsets_.push_back(std::ssize(listed_));
  }
}

void ColumnIndex::IndexNumbers(std::span<const std::string_view> texts, std::span<const Entry> entries,
                               int32_t item_count) {
  std::vector<std::optional<double>> text_numbers(texts.size());
  std::ranges::transform(texts, text_numbers.begin(), [&](std::string_view text) { return type_.NumberIn(text); });
  std::vector<std::pair<double, int32_t>> sorted;
  for (const auto [text, item] : entries) {
    if (const std::optional<double> number = text_numbers[text]) sorted.emplace_back(*number, item);
  }
  std::ranges::sort(sorted);
  for (const auto& [number, item] : sorted) {
    numbers_.push_back(number);
    by_number_.push_back(item);
  }

  prefix_step_ = CeilDiv(ItemBits::LongestList(item_count), 4);  // The prefixes then take 16 bytes for each number.
  if (std::ssize(sorted) < prefix_step_) return;
  ItemBits prefix(item_count);
  for (int64_t i = 0; i <= std::ssize(sorted); ++i) {
    if (i % prefix_step_ == 0) prefixes_.push_back(prefix);
    if (i < std::ssize(sorted)) prefix.Insert(by_number_[i]);
  }
}

std::optional<int32_t> ColumnIndex::ItemWith(double number) const {
  const auto found = std::ranges::lower_bound(numbers_, number);
  if (found == numbers_.end() || *found != number) return std::nullopt;
  return by_number_[found - numbers_.begin()];
}

void ColumnIndex::AddItemsWith(std::string_view value, ItemBits& items) const {
  const int32_t row = values_.Find(value);
  if (row == tables::StringIndex::kAbsent) return;
  for (int64_t i = offsets_[row]; i < offsets_[row + 1]; ++i) items.Insert(listed_[i]);
  if (const auto common = std::ranges::lower_bound(common_values_, row);
      common != common_values_.end() && *common == row) {
    items.InsertAll(common_items_[common - common_values_.begin()]);
  }
}

void ColumnIndex::AddItemsWithin(Interval interval, ItemBits& items) const {
  const auto add = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) items.Insert(by_number_[i]);
  };
  const int64_t begin = std::ranges::lower_bound(numbers_, interval.low) - numbers_.begin();
  const int64_t end = std::ranges::upper_bound(numbers_, interval.high) - numbers_.begin();
  const int64_t first_prefix = CeilDiv(begin, prefix_step_);
  const int64_t last_prefix = end / prefix_step_;
  if (first_prefix >= last_prefix) return add(begin, end);
  add(begin, first_prefix * prefix_step_);
  items.InsertDifference(prefixes_[last_prefix], prefixes_[first_prefix]);
  add(last_prefix * prefix_step_, end);
}

}  // namespace walnut::models
