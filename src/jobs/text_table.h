#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace walnut::jobs {

enum class Align { kLeft, kRight };

// Lays out cells in aligned columns for a terminal. Each cell is escaped with Printable.
class TextTable {
 public:
  explicit TextTable(std::vector<Align> columns) : columns_(std::move(columns)), widths_(columns_.size()) {}

  // Fills the rows from left to right.
  void Add(std::string_view cell);

  // Returns the complete rows added since the last call. Columns never get narrower, so a long table can be printed in
  // pieces.
  std::string Take();

 private:
  std::vector<Align> columns_;
  std::vector<size_t> widths_;
  std::vector<std::string> cells_;
};

}  // namespace walnut::jobs
