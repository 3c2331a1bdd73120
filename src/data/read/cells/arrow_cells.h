// The cells of an Arrow column as text, so that a frame and the CSV saved from it go through the same rules.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "data/read/cells/arrow_abi.h"
#include "data/read/cells/rows.h"
#include "data/read/cells/table.h"

namespace walnut::data {

struct ArrowCells {
  CellType type = CellType::kOther;

  // Takes an index that includes the array's offset, of a cell that is not null. Empty for a type that cannot be read.
  std::function<std::string_view(const ArrowArray&, int64_t, RowWriter&)> read;

  // A null is empty. The text lasts as long as both the array and what the writer keeps.
  std::string_view Text(const ArrowArray& array, int64_t row, RowWriter& writer) const;
};

// With `is_for_people`, times are written as dates.
ArrowCells CellsOf(const ArrowSchema& schema, bool is_for_people);

}  // namespace walnut::data
