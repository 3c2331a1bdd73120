// Reading who touched what, and the smaller tables that go with it. docs/logs.md has the forms and the rules.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

struct ArrowArrayStream;  // Of the Arrow C stream interface.

namespace walnut {

namespace data {
struct EventLog;
class LogAccess;
}  // namespace data

// Ids are always byte strings. kInteger records that they came as integers, so that they can go back as such.
enum class IdType { kText, kInteger };

enum class Header { kAuto, kYes, kNo };
enum class DecimalMark { kAuto, kPoint, kComma };
enum class DateOrder { kAuto, kDayFirst, kMonthFirst, kYearFirst };

// What a time that is a plain number counts.
enum class TimeUnit {
  kAuto,
  kSeconds,  // This and the next three count from 1970.
  kMilliseconds,
  kMicroseconds,
  kNanoseconds,
  kSpreadsheetDays,  // Days from 1899-12-30.
  kDigits,           // YYYYMMDD or YYYYMMDDhhmmss.
};

// Whatever is left alone is found from the file. Messages name these as flags: user_column is --user-column.
struct ReadOptions {
  // Each is a name, or a position from 1. "none" turns the guess of a value or a time off.
  std::string user_column;
  std::string item_column;
  std::string value_column;
  std::string time_column;
  std::string event_column;
  std::string session_column;  // Never guessed. It tells the sequence model where a user's visits part.

  // Multiplies a row's value by the weight of its event, such as {{"view", 1}, {"buy", 5}}. Other events are skipped.
  std::map<std::string, double> event_weights;
  std::optional<double> min_value;

  // Drops users and items with fewer events, again and again until none is left.
  int64_t min_user_events = 0;
  int64_t min_item_events = 0;

  // Counts a malformed row, where it would be an error.
  bool skip_bad_rows = false;

  std::string delimiter;  // Any text, or "tab" or "space".
  std::string encoding;   // Any name that iconv knows.
  Header header = Header::kAuto;
  DecimalMark decimal_mark = DecimalMark::kAuto;
  DateOrder date_order = DateOrder::kAuto;
  TimeUnit time_unit = TimeUnit::kAuto;

  bool operator==(const ReadOptions&) const = default;
};

struct SkippedRows {
  std::string reason;  // Such as "no user".
  int64_t count = 0;
  std::string first;  // Such as "log.csv, line 7". Empty for a rule on the whole log, such as min_user_events.
};

// What the reader understood.
struct LogSummary {
  int64_t events = 0;  // The rows used.
  int64_t users = 0;
  int64_t items = 0;
  int64_t skipped = 0;
  std::vector<SkippedRows> skipped_rows;

  // In microseconds since 1970, UTC. Absent if the log has no times.
  std::optional<int64_t> earliest_time;
  std::optional<int64_t> latest_time;

  std::vector<std::string> files;

  // These describe the first file. A column is given as ReadOptions takes it, and is empty if there is none.
  std::string format;  // Such as "comma-separated with a header, gzip".
  std::string user_column;
  std::string item_column;
  std::string value_column;
  std::string time_column;
  std::string event_column;
  std::string session_column;

  std::vector<std::string> notes;  // Other choices that were made, such as "dates are day-first".
};

// Several lines for a person to read.
std::string Describe(const LogSummary& summary);

struct Event {
  std::string user;
  std::string item;
  std::optional<float> value;   // 1 if absent.
  std::optional<int64_t> time;  // In microseconds since 1970. Either every event of a log has one, or none has.

  // For the sequence model. Either may be empty.
  std::string type;     // Such as "view".
  std::string session;  // Names the visit. A log keeps only its hash, so Log::at leaves it empty.
};

// A matrix of users by items, in compressed sparse rows. A row's columns may be in any order, and may repeat.
template <typename Index>
struct CsrArrays {
  int64_t rows = 0;
  int64_t cols = 0;
  std::span<const Index> offsets;  // rows + 1 of them.
  std::span<const Index> columns;
  std::span<const float> values;  // Empty means that all are 1.
};

// Events in memory. A log never changes, and copies share it; its memory goes with the last of them.
class Log {
 public:
  // Both makers apply min_value, min_user_events and min_item_events, and no other option.
  static Log FromEvents(std::span<const Event> events, const ReadOptions& options = {});

  // Ids are the numbers of the rows and columns, from 0, empty ones included. A stored zero is no event.
  static Log FromMatrix(const CsrArrays<int32_t>& matrix, const ReadOptions& options = {});
  static Log FromMatrix(const CsrArrays<int64_t>& matrix, const ReadOptions& options = {});

  const LogSummary& summary() const;
  const ReadOptions& options() const;  // As they were given, or as the log settled them.

  int64_t size() const { return summary().events; }

  // In the order of reading. Throws OutOfRange.
  Event at(int64_t index) const;

  // The distinct (user, item) pairs, before returns cancel any. Takes a pass over the events.
  int64_t CountPairs() const;

 private:
  friend class data::LogAccess;
  struct State;

  explicit Log(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

// A path is a file, a folder of files, or "-" for standard input. Throws NotFound, Io, DataLoss for a cut or damaged
// archive, ResourceExhausted past a limit, and InvalidArgument for all else, a log with no usable row included.
Log ReadLog(const std::filesystem::path& path, const ReadOptions& options = {});
Log ReadLog(std::span<const std::filesystem::path> paths, const ReadOptions& options = {});

// Like every function here that takes a stream, this reads it to its end and releases it, also on failure.
Log ReadLog(ArrowArrayStream* stream, const ReadOptions& options = {});

// Titles and attributes, with a row for each item.
struct ItemTable {
  std::vector<std::string> ids;                 // Distinct, and spelled as in a log.
  std::vector<std::string> columns;             // The names of the other columns.
  std::vector<std::vector<std::string>> cells;  // [column][row]. The values of a list are joined with `|`.
  std::optional<size_t> title_column;           // An index into `columns`.
  std::vector<std::string> notes;               // What was chosen or skipped.
};

// Of the options, these use item_column, skip_bad_rows and those for the file's form.
ItemTable ReadItems(const std::filesystem::path& path, const ReadOptions& options = {});
ItemTable ReadItems(ArrowArrayStream* stream, const ReadOptions& options = {});

// A list of item ids: one on each line, or the item column of a table. It may be empty.
std::vector<std::string> ReadIds(const std::filesystem::path& path, const ReadOptions& options = {});

// One pair for each row of a table, in its order. A missing id is empty.
struct IdPairs {
  std::vector<std::string> users;
  std::vector<std::string> items;
  std::vector<std::string> notes;  // What was skipped.
};

IdPairs ReadPairs(const std::filesystem::path& path, const ReadOptions& options = {});
IdPairs ReadPairs(ArrowArrayStream* stream, const ReadOptions& options = {});

}  // namespace walnut
