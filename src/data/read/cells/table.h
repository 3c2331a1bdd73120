// Rows and columns, whatever their form. Logs, item files, id lists and pairs are all read through this.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "core/progress.h"
#include "data/read/cells/rows.h"
#include "walnut/log.h"

namespace walnut::data {

// Every cell reaches a sink as text. The type tells how a frame's cells were written down.
enum class CellType {
  kText,
  kInteger,
  kFloat,       // As NumberText writes it.
  kJsonNumber,  // The same, but its ids stay text.
  kTime,        // As microseconds since 1970.
  kOther,       // Lists, and types that cannot be read. They are never guessed to be a log's column.
};

struct Column {
  std::string name;  // Its position from 1, if the table has no header.
  CellType type = CellType::kText;
  std::vector<std::string> sample;  // The cells of the first rows.
};

// What is known of a table before it is scanned.
struct Layout {
  std::string name;
  std::string format;
  std::string delimiter;  // Empty for JSON and frames.
  bool has_header = true;
  std::vector<Column> columns;  // None if the table is empty.
  std::vector<std::string> notes;

  bool has_rows() const { return !columns.empty() && !columns.front().sample.empty(); }
};

// How many rows of a table of this width make its sample.
size_t SampleRows(size_t width);

// The columns that a sink gets, in its order.
struct Selection {
  std::vector<size_t> columns;
  size_t scalars = SIZE_MAX;  // In those after the first so many, a list is joined with `|`. Before, it is an error.
};

// Fills in the samples from the rows that `write` gives. It is handed a selection of every column.
void TakeSample(Layout& layout, FunctionRef<void(const Selection&, RowWriter&)> write);

// What the tables of one call share.
struct ReadContext {
  // `total_bytes` is zero if unknown.
  ReadContext(const ReadOptions& given, int64_t bytes) : options(given), total_bytes(bytes), stage("reading", bytes) {}

  const ReadOptions& options;
  int64_t total_bytes;
  int64_t bytes_read = 0;
  Stage stage;
  LogSummary summary;  // Gathers the skipped rows and the notes.
};

using SinkMaker = FunctionRef<std::unique_ptr<RowSink>()>;

class Table {
 public:
  virtual ~Table() = default;

  virtual const Layout& layout() const = 0;

  // Sends every row to one of a few sinks. Can be called once.
  virtual void Scan(const Selection& selection, SinkMaker make_sink, ReadContext& context) = 0;
};

// How many pieces are parsed at a time.
size_t PiecesPerRound();

// A list's lines are taken whole, commas and spaces included, unless it is clearly a table.
enum class Expect { kTable, kList };

// Finds the file's compression, encoding and form from its first bytes.
std::unique_ptr<Table> OpenTable(const std::filesystem::path& path, const ReadOptions& options,
                                 Expect expect = Expect::kTable);

// Some of a file's rows: those of the pieces that end within its bytes (begin, end].
struct Part {
  // Says that rows start at exactly `begin` and `end`, so that nothing else need be read.
  struct Seek {
    int64_t lines_before = 0;  // After the header.
    bool ends_file = true;
  };

  int64_t begin = 0;
  int64_t end = std::numeric_limits<int64_t>::max();
  std::optional<Seek> seek;

  bool empty() const { return begin == end; }
};

// Its layout is that of the whole file.
std::unique_ptr<Table> OpenTable(const std::filesystem::path& path, const ReadOptions& options, const Part& part);

// Takes the stream over, and releases it even if this throws.
std::unique_ptr<Table> OpenTable(ArrowArrayStream* stream);

struct FileList {
  std::vector<std::filesystem::path> paths;
  int64_t total_bytes = 0;  // Zero if one of them is a pipe.
  std::vector<std::string> notes;
};

// Replaces each folder by the data files under it, in order of their names. No file is listed twice.
FileList ListFiles(std::span<const std::filesystem::path> paths);

}  // namespace walnut::data
