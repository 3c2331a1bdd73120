// Python's data and keyword arguments, as the shared jobs take them.
#pragma once

#include <functional>
#include <string_view>

#include "binding.h"
#include "jobs/options.h"

namespace walnut::python {

// A `source` is one of these. The results borrow it, and may be called without the GIL.
//
//   a list of paths
//   a function that opens a table: it returns the capsule of an Arrow stream, or a list of walnut._frames.Column
//   for a log only, the tuple (rows, cols, indptr, indices, data)
jobs::LogSource ToLogSource(nb::handle source);
IdPairs ReadPairsFrom(nb::handle source, const ReadOptions& options, const ReadOptions& trained);

// The values are lists of texts; or a Model or a source, for an option that would otherwise name its file.
jobs::Options ToOptions(jobs::Job job, const nb::dict& given);

}  // namespace walnut::python
