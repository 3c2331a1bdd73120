// Decides which column of a table is which: as the options say, else by name, else by position and content.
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
  std::optional<size_t> session;  // It may be the user's too.
  std::vector<std::string> notes;

  // The options, and each choice between named columns that their cells made and another file's might not.
  ReadOptions settled;
};

struct ItemColumns {
  size_t id = 0;
  std::optional<size_t> title;
};

// Each throws InvalidArgument, with the choices and the flag, if a column is missing or in doubt.
LogColumns ChooseLogColumns(const Layout& layout, const ReadOptions& options);
LogColumns ChoosePairColumns(const Layout& layout, const ReadOptions& options);  // Only the user and the item.
ItemColumns ChooseItemColumns(const Layout& layout, const ReadOptions& options);

// The column that a name, in any spelling, or a position from 1 stands for.
std::optional<size_t> FindColumn(const Layout& layout, std::string_view name);

// What FindColumn takes for this column: its name if that will do, else its position.
std::string ColumnKey(const Layout& layout, size_t column);

}  // namespace walnut::data
