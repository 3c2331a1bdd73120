// Gathers the rows of item files into one row for each item, while they are read.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tables/string_index.h"
#include "walnut/log.h"

namespace walnut::data {

class ItemCollector {
 public:
  // Returns the index of the attribute, and adds it if it is new.
  size_t AddColumn(std::string_view name);

  // Makes the commonest text of an item count in this column, and not its latest. The titles in a log include typing
  // errors and remarks such as "damaged".
  void PreferCommonest(size_t column) { voted_column_ = column; }

  // Returns the item's row, and adds it if it is new.
  size_t AddRow(std::string_view id);

  // Replaces a cell. An empty text replaces nothing, since exports leave the later rows of a product's variants blank.
  void Set(size_t row, size_t column, std::string_view text);

  // Sets a cell of a column that the start of its file did not show. Only so many of those are kept.
  void SetLate(size_t row, std::string_view name, std::string_view text);

  int64_t repeats() const { return rows_read_ - ids_.size(); }

  // Merges ids such as 7 and 7.0 if all are whole numbers, and fills in all of the table but its title.
  ItemTable Finish();

 private:
  void DropZeroFractions();

  tables::StringIndex ids_;
  tables::StringIndex columns_;
  std::vector<std::vector<std::string>> cells_;  // [column][row]. A column ends with its last text.
  int64_t rows_read_ = 0;
  size_t voted_column_ = SIZE_MAX;
  std::vector<int64_t> leads_;  // For each row, how many more votes its text in the voted column has than the others.
  size_t late_columns_ = 0;
  std::string first_left_out_;
};

}  // namespace walnut::data
