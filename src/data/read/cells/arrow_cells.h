// Converts the cells of an Arrow column to text, so that a data frame is read by the same rules as a CSV saved from it.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "data/read/cells/arrow_abi.h"
#include "data/read/cells/rows.h"
#include "data/read/cells/table.h"

namespace walnut::data {

// Reads the cells of one column.
struct ArrowCells {
  CellType type = CellType::kOther;

  // Returns the text of a cell that is not null. The index must include the array's offset. This function is unset if
  // the column's type cannot be read.
  std::function<std::string_view(const ArrowArray&, int64_t, RowWriter&)> read;

  // Returns the cell's text, which is empty for a null. It points into the array or into the writer's copies.
  std::string_view Text(const ArrowArray& array, int64_t row, RowWriter& writer) const;
};

// Returns the reader for a column of this type. Times become dates if `is_for_people` is set, and microseconds
// otherwise.
ArrowCells CellsOf(const ArrowSchema& schema, bool is_for_people);

}  // namespace walnut::data
