// Refuses tables whose shape would lead any guess of the columns astray.
#pragma once

#include "data/read/cells/table.h"
#include "walnut/log.h"

namespace walnut::data {

// Throws InvalidArgument if the table is a matrix with a column for each item, or if the column that is named like the
// user or the item has a type that cannot hold ids. A column that the options name is never questioned.
void RequireShapeOfLog(const Layout& layout, const ReadOptions& options);

}  // namespace walnut::data
