// Opens Parquet, Arrow files, workbooks and databases as tables. The library links no reader for them: the Python
// package supplies one, and every job then takes these formats wherever it takes a text file.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/read/cells/arrow_table.h"
#include "data/read/cells/table.h"
#include "data/read/text/typed_formats.h"

namespace walnut::data {

struct TypedSource {
  const TypedFormat* format = nullptr;
  std::string location;  // A file, or a URL whose password is hidden.
  std::string part;      // The sheet or table that followed a `#`, or empty.
};

// Returns what the path names, or nothing if it is to be read as text. Throws NotFound for a URL that nothing reads.
std::optional<TypedSource> FindTypedSource(const std::filesystem::path& path);

// What the reader makes of a source.
struct TypedTable {
  std::string format;  // For the summary.
  std::vector<std::string> notes;

  // A sheet has title rows and mixed cells as a text file has, so it comes as comma-separated text and no batches.
  std::unique_ptr<ArrowBatches> batches;
  std::string text;
};

using TypedReader = TypedTable (*)(const TypedSource& source, const std::string& query);

// Installs the reader for the whole process. Call it before anything is read. Any thread may then call the reader.
void SetTypedReader(TypedReader reader);

// Throws InvalidArgument, with advice on what to install, if there is no reader.
std::unique_ptr<Table> OpenTypedSource(const TypedSource& source, const ReadOptions& options, Expect expect);

// Throws InvalidArgument if the options have a query and none of the paths is a database, so that it would be ignored.
void RequireDatabaseForQuery(std::span<const std::filesystem::path> paths, const ReadOptions& options);

}  // namespace walnut::data
