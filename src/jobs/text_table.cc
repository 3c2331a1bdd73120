#include "jobs/text_table.h"

#include <algorithm>

#include "jobs/cells.h"

namespace walnut::jobs {

void TextTable::Add(std::string_view cell) {
  size_t& width = widths_[cells_.size() % widths_.size()];
  width = std::max(width, DisplayWidth(cells_.emplace_back(Printable(cell))));
}

std::string TextTable::Take() {
  constexpr size_t kGap = 2;
  std::string text;
  size_t owed = 0;  // Spaces wait for the next cell that has text, so that no line ends in them.
  for (size_t i = 0; i < cells_.size(); ++i) {
    const size_t column = i % columns_.size();
    const size_t padding = widths_[column] - DisplayWidth(cells_[i]);
    if (columns_[column] == Align::kRight) owed += padding;
    if (!cells_[i].empty()) text.append(std::exchange(owed, 0), ' ').append(cells_[i]);
    owed += kGap + (columns_[column] == Align::kLeft ? padding : 0);
    if (column + 1 < columns_.size()) continue;
    text += '\n';
    owed = 0;
  }
  cells_.clear();
  return text;
}

}  // namespace walnut::jobs
