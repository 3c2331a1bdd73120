#include "models/catalogue/cell_layer.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace walnut::models {

CellLayer::CellLayer(const AttributeType& type, std::vector<int32_t> items, std::span<const std::string_view> cells,
                     int32_t item_count)
    : items_(std::move(items)), index_(Index(type, cells, item_count)) {
  if (std::ssize(items_) <= ItemBits::LongestList(item_count)) return;
  ItemBits& bits = item_bits_.emplace(item_count);
  for (const int32_t item : items_) bits.Insert(item);
}

// Stores the cells, and returns their index.
ColumnIndex CellLayer::Index(const AttributeType& type, std::span<const std::string_view> cells, int32_t item_count) {
  std::vector<std::string_view> texts;
  std::vector<ColumnIndex::Entry> entries;
  for (size_t i = 0; i < cells.size(); ++i) {
    cells_.push_back(texts_.Add(cells[i]));
    if (cells_.back() == std::ssize(texts)) texts.push_back(cells[i]);
    entries.push_back({cells_.back(), items_[i]});
  }
  return {type.holds() == AttributeType::Holds::kNothing ? AttributeType::Of(texts) : type, texts, entries, item_count};
}

void CellLayer::Push(const AttributeType& type, const ItemCells& cells, int32_t item_count, Stack& stack) {
  using ItemAndCell = std::pair<int32_t, std::string_view>;
  std::vector<ItemAndCell> newer(cells.begin(), cells.end());
  size_t kept = stack.size();
  for (; kept > 0 && stack[kept - 1]->items_.size() <= 2 * newer.size(); --kept) {
    const CellLayer& layer = *stack[kept - 1];
    std::vector<ItemAndCell> older;
    older.reserve(layer.items_.size());
    for (size_t i = 0; i < layer.items_.size(); ++i)
      older.emplace_back(layer.items_[i], layer.texts_.Key(layer.cells_[i]));
    std::vector<ItemAndCell> both;  // For an item in both, set_union takes the first range's cell.
    std::ranges::set_union(newer, older, std::back_inserter(both), {}, &ItemAndCell::first, &ItemAndCell::first);
    newer = std::move(both);
  }
  std::vector<int32_t> items;
  std::vector<std::string_view> texts;
  for (const auto& [item, text] : newer) {
    items.push_back(item);
    texts.push_back(text);
  }
  auto merged = std::make_shared<const CellLayer>(type, std::move(items), texts, item_count);
  stack.resize(kept);
  stack.push_back(std::move(merged));
}

std::optional<std::string_view> CellLayer::Cell(int32_t item) const {
  const auto found = std::ranges::lower_bound(items_, item);
  if (found == items_.end() || *found != item) return std::nullopt;
  return texts_.Key(cells_[found - items_.begin()]);
}

void CellLayer::EraseItemsFrom(ItemBits& items) const {
  if (item_bits_) return items.EraseAll(*item_bits_);
  for (const int32_t item : items_) items.Erase(item);
}

}  // namespace walnut::models
