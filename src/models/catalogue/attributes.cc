#include "models/catalogue/attributes.h"

#include <algorithm>

#include "core/errors.h"
#include "core/function_ref.h"
#include "data/read/text/text.h"

namespace walnut::models {
namespace {

using tables::StringIndex;

Attributes BuildTable(StringIndex ids, StringIndex columns, int32_t title_column,
                      FunctionRef<std::string_view(std::string_view, int32_t)> cell) {
  StringIndex texts;
  Buffer<int32_t> cells;
  cells.reserve(int64_t{ids.size()} * columns.size());
  for (int32_t row = 0; row < ids.size(); ++row) {
    for (int32_t column = 0; column < columns.size(); ++column) cells.push_back(texts.Add(cell(ids.Key(row), column)));
  }
  return {.ids = data::Ids(std::move(ids)),
          .columns = data::Ids(std::move(columns)),
          .texts = data::Ids(std::move(texts)),
          .cells = SharedArray<int32_t>(std::move(cells)),
          .title_column = title_column};
}

StringIndex IndexOfDistinct(const std::vector<std::string>& keys, std::string_view what) {
  StringIndex index;
  for (size_t row = 0; row < keys.size(); ++row) {
    if (index.Add(keys[row]) == row) continue;
    throw InvalidArgument("the item table has the {} {} twice", what, Quoted(keys[row]));
  }
  return index;
}

// Returns the names as the table spells them, where only their case differs and that leaves them distinct.
std::vector<std::string> SpelledAsIn(const Attributes& table, std::vector<std::string> names) {
  for (int32_t column = 0; column < table.columns.size(); ++column) {
    const std::string_view stored = table.columns.Key(column);
    if (std::ranges::find(names, stored) != names.end()) continue;
    const auto alike = std::ranges::find_if(names, [&](const std::string& name) {
      return data::SameIgnoringCase(name, stored) && table.columns.index().Find(name) == StringIndex::kAbsent;
    });
    if (alike != names.end()) *alike = stored;
  }
  return names;
}

void CheckShape(const ItemTable& table) {
  const auto is_full = [&](const std::vector<std::string>& column) { return column.size() == table.ids.size(); };
  if (table.cells.size() != table.columns.size() || !std::ranges::all_of(table.cells, is_full)) {
    throw InvalidArgument("an item table needs a cell for each of its {} columns and {} ids", table.columns.size(),
                          table.ids.size());
  }
  if (table.title_column && *table.title_column >= table.columns.size()) {
    throw InvalidArgument("the title column is {}, in a table of {} columns", *table.title_column,
                          table.columns.size());
  }
}

}  // namespace

std::string_view Attributes::Cell(std::string_view id, int32_t column) const {
  const int32_t row = column < 0 ? StringIndex::kAbsent : ids.Find(id);
  return row == StringIndex::kAbsent ? std::string_view() : texts.Key(TextAt(row, column));
}

std::optional<int32_t> Attributes::FindColumn(std::string_view name) const {
  if (const int32_t column = columns.index().Find(name); column != StringIndex::kAbsent) return column;
  for (int32_t column = 0; column < columns.size(); ++column) {
    if (data::SameIgnoringCase(columns.Key(column), name)) return column;
  }
  return std::nullopt;
}

int32_t Attributes::Column(std::string_view name) const {
  if (const std::optional<int32_t> column = FindColumn(name)) return *column;
  if (columns.size() == 0) {
    throw UnknownColumn(
        fmt::format("the model has no item attributes, so none named {}; add them with --items", Quoted(name)));
  }
  std::string names;
  for (int32_t column = 0; column < columns.size(); ++column) {
    names += (column == 0 ? "" : ", ") + Quoted(columns.Key(column));
  }
  throw UnknownColumn(fmt::format("the items have no attribute {}; they have {}", Quoted(name), names));
}

StringIndex CheckedIds(const ItemTable& table) {
  CheckShape(table);
  return IndexOfDistinct(table.ids, "id");
}

Attributes Merged(const Attributes& older, const ItemTable& newer) {
  const StringIndex newer_ids = CheckedIds(newer);
  StringIndex ids = older.ids.index();
  ids.Merge(newer_ids);
  StringIndex columns = older.columns.index();
  const Buffer<int32_t> places = columns.Merge(IndexOfDistinct(SpelledAsIn(older, newer.columns), "column"));
  std::vector<const std::vector<std::string>*> newer_cells(columns.size());
  for (size_t column = 0; column < places.size(); ++column) newer_cells[places[column]] = &newer.cells[column];

  const int32_t title_column = newer.title_column ? places[*newer.title_column] : older.title_column;
  return BuildTable(std::move(ids), std::move(columns), title_column, [&](std::string_view id, int32_t column) {
    const int32_t row = newer_cells[column] == nullptr ? StringIndex::kAbsent : newer_ids.Find(id);
    if (row != StringIndex::kAbsent) return std::string_view((*newer_cells[column])[row]);
    return column < older.columns.size() ? older.Cell(id, column) : std::string_view();
  });
}

int64_t CountChanges(const Attributes& older, const Attributes& newer) {
  if (older.columns.size() != newer.columns.size() || older.title_column != newer.title_column) return newer.ids.size();
  int64_t changes = newer.ids.size() - older.ids.size();
  for (int32_t row = 0; row < older.ids.size(); ++row) {
    bool differs = false;
    for (int32_t column = 0; column < older.columns.size(); ++column) {
      differs |= older.texts.Key(older.TextAt(row, column)) != newer.texts.Key(newer.TextAt(row, column));
    }
    changes += differs ? 1 : 0;
  }
  return changes;
}

Attributes Without(const Attributes& attributes, std::span<const std::string> ids) {
  std::vector<bool> goes(attributes.ids.size());
  for (const std::string& id : ids) {
    if (const int32_t row = attributes.ids.Find(id); row != StringIndex::kAbsent) goes[row] = true;
  }
  StringIndex kept;
  for (int32_t row = 0; row < attributes.ids.size(); ++row) {
    if (!goes[row]) kept.Add(attributes.ids.Key(row));
  }
  return BuildTable(std::move(kept), attributes.columns.index(), attributes.title_column,
                    [&](std::string_view id, int32_t column) { return attributes.Cell(id, column); });
}

Attributes WithColumns(const Attributes& attributes, std::span<const std::string> names) {
  StringIndex columns;
  for (const std::string& name : names) columns.Add(name);
  return BuildTable(attributes.ids.index(), std::move(columns), -1, [&](std::string_view id, int32_t column) {
    return attributes.Cell(id, attributes.Column(names[column]));
  });
}

}  // namespace walnut::models
