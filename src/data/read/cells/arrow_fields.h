// Flattens the structs of an Arrow schema into columns, as the objects of JSON are flattened.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "data/read/cells/arrow_cells.h"

namespace walnut::data {

struct ArrowField {
  std::string name;           // Such as "user.id".
  std::vector<int64_t> path;  // Which child to take at each level, starting from the batch.
  const ArrowSchema* schema = nullptr;
};

// Returns the fields that are not structs, in order. They borrow `table`.
std::vector<ArrowField> FieldsOf(const ArrowSchema& table);

// Reads the field at `path` below `parent`, from the row `first` on. A cell inside a null struct is empty.
void ReadField(const ArrowArray& parent, std::span<const int64_t> path, const ArrowCells& cells, int64_t first,
               CellColumn out, RowWriter& writer);

}  // namespace walnut::data
