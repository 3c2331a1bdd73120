#include "data/read/item_collector.h"

#include <utility>

#include "core/errors.h"
#include "data/ids.h"
#include "data/read/limits.h"

namespace walnut::data {

size_t ItemCollector::AddColumn(std::string_view name) {
  const size_t column = columns_.Add(name);
  cells_.resize(columns_.size());
  return column;
}

size_t ItemCollector::AddRow(std::string_view id) {
  ++rows_read_;
  return ids_.Add(id);
}

void ItemCollector::Set(size_t row, size_t column, std::string_view text) {
  if (text.empty()) return;
  std::vector<std::string>& cells = cells_[column];
  if (row >= cells.size()) cells.resize(row + 1);
  if (column == voted_column_) {  // This is Boyer and Moore's majority vote.
    leads_.resize(ids_.size());
    const bool agrees = leads_[row] == 0 || cells[row] == text;
    leads_[row] += agrees ? 1 : -1;
    if (!agrees) return;
  }
  cells[row] = text;
}

void ItemCollector::SetLate(size_t row, std::string_view name, std::string_view text) {
  if (columns_.Find(name) == tables::StringIndex::kAbsent && ++late_columns_ > kMaxLateKeys) {
    if (first_left_out_.empty()) first_left_out_ = Quoted(name);
    return;
  }
  Set(row, AddColumn(name), text);
}

void ItemCollector::DropZeroFractions() {
  bool has_fraction = false;
  for (int32_t row = 0; row < ids_.size(); ++row) {
    if (!IsWholeNumber(ids_.Key(row))) return;
    has_fraction |= WithoutZeroFraction(ids_.Key(row)) != ids_.Key(row);
  }
  if (!has_fraction) return;
  const tables::StringIndex spelt = std::exchange(ids_, {});
  const std::vector<std::vector<std::string>> cells = std::exchange(cells_, {});
  cells_.resize(cells.size());
  voted_column_ = SIZE_MAX;
  for (int32_t row = 0; row < spelt.size(); ++row) {
    const size_t merged = ids_.Add(WithoutZeroFraction(spelt.Key(row)));
    for (size_t column = 0; column < cells.size(); ++column) {
      if (row < std::ssize(cells[column])) Set(merged, column, cells[column][row]);
    }
  }
}

ItemTable ItemCollector::Finish() {
  DropZeroFractions();
  ItemTable table = {.cells = std::move(cells_)};
  for (int32_t row = 0; row < ids_.size(); ++row) table.ids.emplace_back(ids_.Key(row));
  for (int32_t column = 0; column < columns_.size(); ++column) table.columns.emplace_back(columns_.Key(column));
  for (std::vector<std::string>& column : table.cells) column.resize(table.ids.size());
  if (!first_left_out_.empty()) {
    table.notes.push_back(fmt::format(
        "over {} keys first appear after the first records, so {} and later ones are left out (to keep a key, put it "
        "in the first record)",
        kMaxLateKeys, first_left_out_));
  }
  return table;
}

}  // namespace walnut::data
