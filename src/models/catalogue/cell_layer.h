// Changed cells of one column, which lie over the stored ones.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "models/catalogue/column_index.h"
#include "tables/string_index.h"

namespace walnut::models {

// Some items' cells, by item. It borrows the texts.
using ItemCells = std::map<int32_t, std::string_view>;

// A layer is immutable, and has an index of its own. Layers are stacked as in a log-structured merge tree, so a cell is
// indexed again only a logarithmic number of times, and a stack stays shallow.
class CellLayer {
 public:
  using Stack = std::vector<std::shared_ptr<const CellLayer>>;  // The oldest and largest layer comes first.

  // `items` is ascending, and `cells` has one for each. If `type` holds nothing, the cells give the layer its own.
  CellLayer(const AttributeType& type, std::vector<int32_t> items, std::span<const std::string_view> cells,
            int32_t item_count);

  // Puts the cells on top of the stack, merged with each layer there that is not much larger.
  static void Push(const AttributeType& type, const ItemCells& cells, int32_t item_count, Stack& stack);

  const ColumnIndex& index() const { return index_; }
  std::optional<std::string_view> Cell(int32_t item) const;

  // Removes the items whose cells this layer replaces.
  void EraseItemsFrom(ItemBits& items) const;

 private:
  ColumnIndex Index(const AttributeType& type, std::span<const std::string_view> cells, int32_t item_count);

  std::vector<int32_t> items_;
  std::optional<ItemBits> item_bits_;  // The same items, if they are many.
  tables::StringIndex texts_;
  std::vector<int32_t> cells_;  // The row of `texts_` for each of `items_`.
  ColumnIndex index_;
};

}  // namespace walnut::models
