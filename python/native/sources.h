// Converts Python's data and keyword arguments to the forms that the shared jobs take.
#pragma once

#include <functional>
#include <string_view>

#include "binding.h"
#include "jobs/options.h"

namespace walnut::python {

// The results of these functions borrow `source`, and may be called without the GIL. A `source` is one of:
//
//   a list of paths
//   a function that opens a table: it returns the capsule of an Arrow stream, or a list of walnut._frames.Column
//   for a log only, the tuple (rows, cols, indptr, indices, data)
jobs::LogSource ToLogSource(nb::handle source);
IdPairs ReadPairsFrom(nb::handle source, const ReadOptions& options, const ReadOptions& trained);

// Converts keyword arguments to a job's options. Each value is a list of strings, except that an option that names a
// file on the command line may instead be a Model or a source.
jobs::Options ToOptions(jobs::Job job, const nb::dict& given);

using OrNone = std::optional<nb::any>;

inline nb::handle HandleOf(const OrNone& given) { return given ? given->ptr() : Py_None; }

// Runs work(options) without the GIL, on the threads that the options ask for.
template <typename Work>
auto RunJob(jobs::Job job, const nb::dict& given, const OrNone& progress, const Work& work) {
  const jobs::Options options = ToOptions(job, given);
  return WithoutGil([&] { return work(options); }, Interruptible(options.threads, HandleOf(progress)));
}

}  // namespace walnut::python
