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

// Returns the names of the fields in a list of structs, and nothing for any other type.
std::vector<std::string> KeysOfList(const ArrowSchema& schema);

// Reads the field at `path` below `parent`, from the row `first` on. A cell inside a null struct is empty.
void ReadField(const ArrowArray& parent, std::span<const int64_t> path, const ArrowCells& cells, int64_t first,
               CellColumn out, RowWriter& writer);

struct ArrowLeaf {
  const ArrowArray* array = nullptr;
  int64_t first = 0;
};

// Finds the field's own array, and the row `first` in it. The array is null if one of the `count` rows is.
ArrowLeaf FindFullField(const ArrowArray& parent, std::span<const int64_t> path, int64_t first, int64_t count);

}  // namespace walnut::data
