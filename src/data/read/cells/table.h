// One interface to rows and columns in any format. Logs, item files, id lists and pairs are all read through it.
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

// Every cell reaches a sink as text. For a typed source, such as a data frame, this says how the cell was converted.
enum class CellType {
  kText,
  kInteger,
  kFloat,       // Written by NumberText.
  kJsonNumber,  // Also written by NumberText, but ids from it count as text.
  kTime,        // Written as microseconds since 1970.
  kOther,       // Lists, and types that cannot be read. They are never guessed to be a log's column.
};

struct Column {
  std::string name;  // If the table has no header, this is the column's position from 1.
  CellType type = CellType::kText;
  std::vector<std::string> sample;   // The cells of the first rows.
  std::vector<std::string> aliases;  // Other names that it goes by.
  std::vector<std::string> keys;     // If it is an Arrow list of structs, the names of their fields.
};

// What is known of a table before it is scanned.
struct Layout {
  std::string name;
  std::string format;
  std::string delimiter;  // Empty for JSON and frames.
  bool has_header = true;
  std::vector<Column> columns;  // Empty if the table is empty.
  std::vector<std::string> notes;
  bool is_whole = false;            // The sample holds every row.
  bool may_have_late_keys = false;  // Rows after the sample may have other columns. See kLateKeys.

  bool has_rows() const { return !columns.empty() && !columns.front().sample.empty(); }
};

// Returns how many of the first rows are sampled from a table with this many columns.
size_t SampleRows(size_t width);

// The columns that a sink receives, in the order in which it receives them.
struct Selection {
  std::vector<size_t> columns;
  // A list is an error in the first `scalars` columns. In later ones, its values are joined with `|`.
  size_t scalars = SIZE_MAX;
};

// Selecting this in place of a column gives a cell that holds each of the row's keys that is not a column, with its
// value. These two functions write and read such a cell.
inline constexpr size_t kLateKeys = SIZE_MAX;
void AppendLateKey(std::string& cell, std::string_view name, std::string_view text);
void ForEachLateKey(std::string_view cell, FunctionRef<void(std::string_view name, std::string_view text)> visit);

// Fills in each column's sample. `write` is called once, with a selection of every column, and writes the first rows.
void TakeSample(Layout& layout, FunctionRef<void(const Selection&, RowWriter&)> write);

// The state that all tables share during one call, such as ReadLog.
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

  // Sends every row to one of several sinks that it makes with `make_sink`. It can be called only once.
  virtual void Scan(const Selection& selection, SinkMaker make_sink, ReadContext& context) = 0;
};

// Returns how many pieces are parsed in parallel before they are committed.
size_t PiecesPerRound();

// What the caller expects a file to be. With kList, each whole line is one cell, commas and spaces included, unless the
// file is clearly a table. With kItems, a list of objects in a JSON record stays one cell, and a title in the last
// column may hold the delimiter.
enum class Expect { kTable, kList, kItems };

// Opens a file, and detects its compression, encoding and format from its first bytes.
std::unique_ptr<Table> OpenTable(const std::filesystem::path& path, const ReadOptions& options,
                                 Expect expect = Expect::kTable);

// The share of a file that one peer reads: the rows of those pieces that end within the byte range (begin, end].
struct Part {
  // Present if rows start at exactly `begin` and `end`, so that the reader can seek there and skip the rest of the
  // file.
  struct Seek {
    int64_t lines_before = 0;  // The lines between the header and `begin`.
    bool ends_file = true;
  };

  int64_t begin = 0;
  int64_t end = std::numeric_limits<int64_t>::max();
  std::optional<Seek> seek;

  bool empty() const { return begin == end; }
};

// Opens a part of a file. The table's layout is that of the whole file.
std::unique_ptr<Table> OpenTable(const std::filesystem::path& path, const ReadOptions& options, const Part& part);

// Takes ownership of the stream, and releases it even if this throws.
std::unique_ptr<Table> OpenTable(ArrowArrayStream* stream);

struct FileList {
  std::vector<std::filesystem::path> paths;
  int64_t total_bytes = 0;  // Zero if any of the files is a pipe.
  std::vector<std::string> notes;
};

// Replaces each folder by the data files under it, in order of their names. No file is listed twice.
FileList ListFiles(std::span<const std::filesystem::path> paths);

}  // namespace walnut::data
