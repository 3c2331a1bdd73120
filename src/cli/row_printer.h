// Prints results as a table, as CSV or as JSON Lines.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"
#include "jobs/text_table.h"

namespace walnut::cli {

enum class Format { kTable, kCsv, kJsonLines };

inline constexpr Argument kFormatFlag = {"--format", Takes::kOne, "table|csv|jsonl",
                                         "Default: table on a terminal, and csv into a file or a pipe."};
inline constexpr Argument kRawFlag = {"--raw", Takes::kNothing, "",
                                      "In CSV, put no ' before a cell that a spreadsheet would run."};

Format FormatOf(const Invocation& invocation, const Console& console);

struct Column {
  std::string name;
  jobs::Align align = jobs::Align::kLeft;
  bool is_shown = true;  // If false, the column's cells are accepted but not printed.
};

// Takes cells from left to right, and prints them in batches of whole rows. Call Finish after the last cell.
class RowPrinter {
 public:
  RowPrinter(const Invocation& invocation, Console& console, std::vector<Column> columns);

  RowPrinter& Text(std::string_view text);
  RowPrinter& Integer(int64_t number);
  RowPrinter& Number(float number);  // NaN and infinity print as missing.
  RowPrinter& Boolean(bool value);
  RowPrinter& Missing();

  void Finish();

 private:
  enum class Type { kText, kNumber, kMissing };

  RowPrinter& Add(std::string_view cell, Type type);
  void AddCsv(std::string_view cell, Type type);
  void AddJson(std::string_view cell, Type type);
  void EndRow();
  void Flush();

  Console& console_;
  Format format_;
  bool raw_;
  std::vector<Column> columns_;
  std::optional<jobs::TextTable> table_;

  std::string block_;
  size_t column_ = 0;
  bool row_is_begun_ = false;
  int64_t rows_in_block_ = 0;
  int64_t guarded_cells_ = 0;
};

}  // namespace walnut::cli
