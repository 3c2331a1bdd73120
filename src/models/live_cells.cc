#include "models/live_cells.h"

#include <algorithm>
#include <map>

#include "core/errors.h"
#include "data/read/values/numbers.h"
#include "models/catalogue/attribute_index.h"
#include "models/model_data.h"

namespace walnut::models {

bool HasColumn(const Model& model, std::string_view name) {
  return DataOf(model).attributes.FindColumn(name).has_value();
}

void RequireTypeOfColumn(const Model& model, const CellChange& change) {
  const AttributeIndex& index = *DataOf(model).attribute_index;
  const std::optional<int32_t> column = index.table().FindColumn(change.column);
  if (!column || index.TypeOf(*column).Fits(change.text)) return;
  throw InvalidArgument("the column {} holds {}, and the item {} has {} there", Quoted(change.column),
                        index.TypeOf(*column).Describe(), Quoted(change.item), Quoted(change.text));
}

void RequireFittingCells(const Model& model, std::span<const CellChange> changes) {
  const AttributeIndex& index = *DataOf(model).attribute_index;
  for (const CellChange& change : changes) {
    RequireTypeOfColumn(model, change);
    const std::optional<int32_t> column = index.table().FindColumn(change.column);
    if (!column || index.TypeOf(*column).IsSpelledAlike(change.text)) continue;
    throw InvalidArgument("the item {} has {} in the column {}, whose cells are spelled in another way; write {}",
                          Quoted(change.item), Quoted(change.text), Quoted(change.column),
                          index.TypeOf(*column).Example());
  }
}

std::string SpellNumber(const Model& model, std::string_view column_name, double number) {
  const AttributeIndex& index = *DataOf(model).attribute_index;
  std::string text(data::NumberText(number).view());
  const std::optional<int32_t> column = index.table().FindColumn(column_name);
  if (!column || index.TypeOf(*column).holds() != AttributeType::Holds::kNumbers) return text;
  if (const std::string_view stored = index.SpellingOf(*column, number); !stored.empty()) return std::string(stored);
  if (index.TypeOf(*column).takes_second_reading()) std::ranges::replace(text, '.', ',');
  return text;
}

Model WithLiveCells(const Model& model, std::span<const CellChange> changes) {
  const AttributeIndex& index = *DataOf(model).attribute_index;
  std::map<int32_t, ItemCells> by_column;
  for (const CellChange& change : changes) {
    const std::optional<int32_t> column = index.table().FindColumn(change.column);
    const std::optional<int32_t> item = model.FindItem(change.item);
    if (column && item) by_column[*column][*item] = change.text;
  }
  return by_column.empty() ? model : WithIndex(model, std::make_shared<const AttributeIndex>(index, by_column));
}

}  // namespace walnut::models
