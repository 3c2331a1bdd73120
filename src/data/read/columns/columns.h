// Decides which column of a table has which role. The options come first. Names and positions then make a guess, which
// the columns' contents confirm, overrule or put in doubt.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/read/cells/table.h"
#include "data/read/columns/lookup.h"
#include "data/result_check.h"
#include "walnut/log.h"

namespace walnut::data {

struct LogColumns {
  size_t user = 0;
  size_t item = 0;
  std::optional<size_t> value;
  std::optional<size_t> time;
  std::optional<size_t> event;
  std::optional<size_t> session;  // This and the basket may be the same column as the user.
  std::optional<size_t> basket;

  bool declines_value = false;   // A column that would have been the value was left out for its contents.
  bool time_is_unnamed = false;  // The header does not name the time as one.

  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  ColumnAdvice advice;

  // The given options, plus each choice that depended on this file's cells. Another file read with these options gets
  // the same columns.
  ReadOptions settled;
};

struct ItemColumns {
  size_t id = 0;
  std::optional<size_t> title;
  std::vector<size_t> attributes;  // These include the title.
  bool is_log = false;             // The table has a row for each event, and only some columns describe the items.
};

// Each function throws InvalidArgument if a column is missing or ambiguous. The message lists the choices and the flag.
LogColumns ChooseLogColumns(const Layout& layout, const ReadOptions& options);
LogColumns ChoosePairColumns(const Layout& layout, const ReadOptions& options);  // Only the user and the item.
ItemColumns ChooseItemColumns(const Layout& layout, const ReadOptions& options);

}  // namespace walnut::data
