// Reads batches of Arrow columns as a Table.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "data/read/cells/arrow_abi.h"
#include "data/read/cells/table.h"

namespace walnut::data {

// A stream of batches, as in Arrow's C stream interface, except that it throws its errors. Only the thread that reads
// the table calls it. The caller releases what it writes to `out`.
class ArrowBatches {
 public:
  virtual ~ArrowBatches() = default;

  // Is called once, before the first batch.
  virtual void GetSchema(ArrowSchema* out) = 0;

  // Leaves `out` released if the stream has ended.
  virtual void GetNext(ArrowArray* out) = 0;

  // Starts again from the schema, with only the columns at these ascending positions. Returns false, and changes
  // nothing, if this source cannot. A columnar file can, and then never decodes the columns that go unused.
  virtual bool RestartWith(std::span<const int64_t> /*columns*/) { return false; }

  // Returns the share of a file that one row takes, for the progress bar, or zero if that is unknown.
  virtual double bytes_per_row() const { return 0; }
};

// `layout` has the table's name, format and notes. The fields of a struct become columns such as `user.id`.
std::unique_ptr<Table> MakeArrowTable(std::unique_ptr<ArrowBatches> batches, Layout layout);

}  // namespace walnut::data
