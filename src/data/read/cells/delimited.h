// Parses the rows of CSV and of other delimited text.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/read/cells/text_table.h"

namespace walnut::data {

struct Dialect {
  std::string delimiter;  // In the form that Splitter's constructor takes.
  size_t width = 0;
  std::vector<std::string> header;  // The column names as the file spells them. Empty if there is no header.
  bool ends_with_title = false;     // The last field takes the rest of its row, delimiters included.
};

std::unique_ptr<Syntax> MakeDelimitedSyntax(Dialect dialect);

// Returns the length of the text up to the end of its last complete line.
size_t WholeLines(std::string_view text);

bool IsBlank(std::span<const std::string_view> fields);

Error RowTooWide();

}  // namespace walnut::data
