#include "models/item_changes.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/counted.h"
#include "core/errors.h"
#include "data/read/text/text.h"
#include "models/cold.h"
#include "models/live_cells.h"
#include "models/model_data.h"

namespace walnut::models {
namespace {

// A table that grows a row or a column whenever a change names a new one.
class TableEditor {
 public:
  TableEditor(ItemTable table, const Attributes& stored)
      : table_(std::move(table)),
        stored_(stored),
        ids_(CheckedIds(table_)),
        given_rows_(table_.ids.size()),
        given_columns_(table_.columns.size()) {}

  void Apply(const data::ItemChange& change) {
    const size_t row = RowOf(change.item);
    for (const auto& [name, text] : change.cells) {
      const size_t column = ColumnOf(name);
      std::string& cell = table_.cells[column][row];
      if (row < given_rows_ && column < given_columns_) given_cells_.try_emplace({row, column}, cell);
      cell = text;
    }
  }

  ItemTable Finish(std::vector<std::string>& notes) && {
    std::erase_if(given_cells_, [&](const auto& given) {
      return given.second == table_.cells[given.first.second][given.first.first];
    });
    if (!given_cells_.empty()) {
      const auto [row, column] = given_cells_.begin()->first;
      notes.push_back(fmt::format(
          "The journal overrules {} of the table of items, such as {} of {}: {} in place of {}.",
          Counted(std::ssize(given_cells_), "cell"), Quoted(table_.columns[column]), Quoted(table_.ids[row]),
          Quoted(table_.cells[column][row]), Quoted(given_cells_.begin()->second)));
    }
    return std::move(table_);
  }

 private:
  size_t RowOf(std::string_view id) {
    if (const int32_t row = stored_.ids.Find(id); row != kUnknownRow) id = stored_.ids.Key(row);
    if (const int32_t row = data::FindId(ids_, id); row != kUnknownRow) return row;
    table_.ids.emplace_back(id);
    for (size_t column = 0; column < table_.columns.size(); ++column) {
      table_.cells[column].emplace_back(stored_.Cell(id, stored_.FindColumn(table_.columns[column]).value_or(-1)));
    }
    return ids_.Add(id);
  }

  // Names that differ only in case mean one column, unless the stored table has both.
  size_t ColumnOf(const std::string& name) {
    std::vector<std::string>& names = table_.columns;
    if (const auto same = std::ranges::find(names, name); same != names.end()) return same - names.begin();
    const std::optional<int32_t> stored = stored_.FindColumn(name);
    for (size_t column = 0; column < names.size(); ++column) {
      if (data::SameIgnoringCase(names[column], name) && stored_.FindColumn(names[column]) == stored) return column;
    }
    const bool has_title = table_.title_column || stored_.title_column >= 0;
    if (!has_title && data::SameIgnoringCase(name, "title")) table_.title_column = names.size();
    std::vector<std::string>& cells = table_.cells.emplace_back();
    for (const std::string& id : table_.ids) cells.emplace_back(stored_.Cell(id, stored.value_or(-1)));
    names.push_back(name);
    return names.size() - 1;
  }

  ItemTable table_;
  const Attributes& stored_;
  tables::StringIndex ids_;
  size_t given_rows_;
  size_t given_columns_;
  std::map<std::pair<size_t, size_t>, std::string> given_cells_;  // What the changes have replaced, by row and column.
};

bool IsFeatureColumn(const ModelData& model, int32_t column) {
  return std::ranges::any_of(model.item_features.columns(), [&](const features::Column& feature) {
    return feature.name == model.attributes.columns.Key(column);
  });
}

bool NeedsRebuild(const Model& model, const data::ItemChange& change) {
  const ModelData& data = DataOf(model);
  if (data.blocks.delisted.Find(change.item) != kUnknownRow) return true;
  const std::optional<int32_t> row = model.FindItem(change.item);
  for (const auto& [name, text] : change.cells) {
    const std::optional<int32_t> column = data.attributes.FindColumn(name);
    if (!column) return true;
    if ((row && !model.IsCold(*row)) || !IsFeatureColumn(data, *column)) continue;
    if (!row && !text.empty() && !HasFeatures(data.item_features, data.attributes, change.item)) return true;
    // The stored cell and the one that shows differ while a rebuild is under way.
    if (row && (text != data.attributes.Cell(change.item, *column) || text != model.Attribute(*row, name))) return true;
  }
  return false;
}

}  // namespace

// Positions follow the clock, so they also order the changes of different journals.
std::vector<data::ItemChange> ItemChangesAfter(const data::EventLog& log,
                                               const std::map<uint64_t, uint64_t>& positions) {
  std::vector<data::ItemChange> changes;
  for (const data::Source& source : log.sources) {
    if (!source.journal || !source.journal->item_changes) continue;
    const uint64_t held = positions.contains(source.journal->origin) ? positions.at(source.journal->origin) : 0;
    for (const data::ItemChange& change : *source.journal->item_changes) {
      if (change.position > held) changes.push_back(change);
    }
  }
  std::ranges::stable_sort(changes, {}, &data::ItemChange::position);
  return changes;
}

ItemTable TableWithChanges(ItemTable table, const Attributes& stored, std::span<const data::ItemChange> changes,
                           std::vector<std::string>& notes) {
  TableEditor editor(std::move(table), stored);
  for (const data::ItemChange& change : changes) editor.Apply(change);
  return std::move(editor).Finish(notes);
}

Model RebuiltWithChanges(const Model& model, std::span<const data::ItemChange> changes) {
  if (changes.empty()) return model;
  std::vector<std::string> no_notes;
  return model.UpdateItems(TableWithChanges({}, DataOf(model).attributes, changes, no_notes)).model;
}

Model WithChangedCells(const Model& model, std::span<const data::ItemChange> changes) {
  std::vector<CellChange> cells;
  for (const data::ItemChange& change : changes) {
    for (const auto& [column, text] : change.cells) cells.push_back({change.item, column, text});
  }
  return WithLiveCells(model, cells);
}

bool AnyNeedsRebuild(const Model& model, std::span<const data::ItemChange> changes) {
  return std::ranges::any_of(changes, [&](const data::ItemChange& change) { return NeedsRebuild(model, change); });
}

}  // namespace walnut::models
