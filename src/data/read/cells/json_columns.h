// Turns the keys of JSON records into columns. A nested key becomes the column `outer.inner`.
#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <vector>

#include "data/read/cells/table.h"
#include "tables/string_index.h"

namespace walnut::data {

// The keys that lead from a record down to a cell. A record that is not an object is itself the cell, with an empty
// path.
using JsonPath = std::vector<std::string>;

struct JsonColumns {
  std::vector<JsonPath> paths;  // One for each column.
  tables::StringIndex names;

  // If this is set, each object in the record's list at this path is a row. The columns from `first_listed` on have
  // their paths within such an object, and the others are shared by all the rows of a record.
  std::optional<JsonPath> list;
  size_t first_listed = SIZE_MAX;
};

using RecordVisitor = FunctionRef<void(simdjson::dom::element)>;

// Finds the columns of the records that `for_first_records` visits, and adds them to the layout.
JsonColumns FindJsonColumns(FunctionRef<void(RecordVisitor)> for_first_records, const ReadOptions& options,
                            Expect expect, Layout& layout);

std::optional<simdjson::dom::element> Follow(simdjson::dom::element value, const JsonPath& path);

// Calls `visit` with the column's name and the value of everything in the record that is not an object.
void ForEachLeaf(simdjson::dom::element record,
                 FunctionRef<void(const JsonPath&, const std::string&, simdjson::dom::element)> visit);

}  // namespace walnut::data
