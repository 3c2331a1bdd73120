// Finds a table's columns by their names, and names them in messages.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/read/cells/table.h"
#include "data/read/columns/column_names.h"

namespace walnut::data {

// Finds a column by its position from 1, or by its name, ignoring case and punctuation if no name matches exactly.
std::optional<size_t> FindColumn(const Layout& layout, std::string_view name);

// Finds the column that a flag names. Throws InvalidArgument if there is none, or several.
size_t GivenColumn(const Layout& layout, std::string_view role, std::string_view name);

// Returns a key by which FindColumn finds this column: its name if that is unambiguous, and otherwise its position.
std::string ColumnKey(const Layout& layout, size_t column);

// Returns the ColumnKey of every column, in linear time.
std::vector<std::string> ColumnKeys(const Layout& layout);

// Returns the column's name in quotes. Without a header it returns the position and the first cell: `column 2 ("tea")`.
std::string ShowColumn(const Layout& layout, size_t column);

// Returns a sentence, without its full stop, that lists the columns.
std::string ShowAllColumns(const Layout& layout);

// Whether the column holds the row numbers that pandas, R and databases write before the data.
bool IsRowIndex(const Layout& layout, size_t column);

struct Candidate {
  NameFit fit;
  size_t column;

  auto operator<=>(const Candidate&) const = default;
};

// Returns the columns whose names fit a role, the best first.
std::vector<Candidate> Candidates(const Layout& layout, Role role);

}  // namespace walnut::data
