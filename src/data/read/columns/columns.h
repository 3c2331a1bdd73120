// Decides which column of a table has which role. The options come first, then the columns' names, and then their
// positions and contents.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/read/cells/table.h"
#include "walnut/log.h"

namespace walnut::data {

struct LogColumns {
  size_t user = 0;
  size_t item = 0;
  std::optional<size_t> value;
  std::optional<size_t> time;
  std::optional<size_t> event;
  std::optional<size_t> session;  // It may be the same column as the user.
  std::vector<std::string> notes;

  // The given options, plus each choice between named columns that depended on this file's cells. Another file read
  // with these options gets the same columns.
  ReadOptions settled;
};

struct ItemColumns {
  size_t id = 0;
  std::optional<size_t> title;
};

// Each function throws InvalidArgument if a column is missing or ambiguous. The message lists the choices and the flag.
LogColumns ChooseLogColumns(const Layout& layout, const ReadOptions& options);
LogColumns ChoosePairColumns(const Layout& layout, const ReadOptions& options);  // Only the user and the item.
ItemColumns ChooseItemColumns(const Layout& layout, const ReadOptions& options);

// Finds a column by its position from 1, or by its name, ignoring case and punctuation if no name matches exactly.
std::optional<size_t> FindColumn(const Layout& layout, std::string_view name);

// Returns a key by which FindColumn finds this column: its name if that is unambiguous, and otherwise its position.
std::string ColumnKey(const Layout& layout, size_t column);

// Returns the ColumnKey of every column, in linear time.
std::vector<std::string> ColumnKeys(const Layout& layout);

}  // namespace walnut::data
