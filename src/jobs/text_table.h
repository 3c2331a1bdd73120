#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace walnut::jobs {

enum class Align { kLeft, kRight };

// Cells in aligned columns, for a terminal. Each is made Printable.
class TextTable {
 public:
  explicit TextTable(std::vector<Align> columns) : columns_(std::move(columns)), widths_(columns_.size()) {}

  // Fills the rows from left to right.
  void Add(std::string_view cell);

  // The whole rows added since the last call. Columns never narrow, so a long table can go out in pieces.
  std::string Take();

 private:
  std::vector<Align> columns_;
  std::vector<size_t> widths_;
  std::vector<std::string> cells_;
};

}  // namespace walnut::jobs
