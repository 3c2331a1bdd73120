// The rows of CSV and its relatives.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/read/cells/text_table.h"

namespace walnut::data {

struct Dialect {
  std::string delimiter;  // As Splitter takes it.
  size_t width = 0;
  std::vector<std::string> header;  // As it is written, or empty.
};

std::unique_ptr<Syntax> MakeDelimitedSyntax(Dialect dialect);

// The length of the text up to the end of its last whole line.
size_t WholeLines(std::string_view text);

bool IsBlank(std::span<const std::string_view> fields);

Error RowTooWide();

}  // namespace walnut::data
