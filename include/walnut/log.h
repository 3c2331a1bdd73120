// Reads logs of events, and the tables that go with them: items, lists of ids, and pairs to score. docs/logs.md
// describes the file formats and the rules.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

struct ArrowArrayStream;  // Defined by the Arrow C stream interface.

namespace walnut {

namespace data {
struct EventLog;
class LogAccess;
}  // namespace data

// Ids are always stored as byte strings. kInteger records that the input had integer ids, so that results can return
// them as integers.
enum class IdType { kText, kInteger };

enum class Header { kAuto, kYes, kNo };
enum class DecimalMark { kAuto, kPoint, kComma };
enum class DateOrder { kAuto, kDayFirst, kMonthFirst, kYearFirst };

// The unit of a time that is written as a plain number.
enum class TimeUnit {
  kAuto,
  kSeconds,  // This and the next three count from 1970.
  kMilliseconds,
  kMicroseconds,
  kNanoseconds,
  kSpreadsheetDays,  // Days from 1899-12-30.
  kDigits,           // YYYYMMDD or YYYYMMDDhhmmss.
};

// Any option that is left at its default is detected from the file. Error messages name the options by their flags, so
// user_column appears as --user-column.
struct ReadOptions {
  // Each column is given by its name, or by its position from 1. For the value or the time, "none" means that no column
  // is used.
  std::string user_column;
  std::string item_column;
  std::string value_column;
  std::string time_column;
  std::string event_column;
  std::string session_column;  // Never guessed. It shows the sequence model where each visit of a user ends.

  // Multiplies a row's value by the weight of its event, such as {{"view", 1}, {"buy", 5}}. Other events are skipped.
  std::map<std::string, double> event_weights;

  // A row with a lower value is not learnt from, but its item is hidden from its user's lists.
  std::optional<double> min_value;

  // Users and items with fewer events than this are dropped, repeatedly, until all that remain have enough.
  int64_t min_user_events = 0;
  int64_t min_item_events = 0;

  // If true, a malformed row is skipped and counted. Otherwise it is an error.
  bool skip_bad_rows = false;

  std::string delimiter;  // Any text, or "tab" or "space".
  std::string encoding;   // Any name that iconv knows.
  Header header = Header::kAuto;
  DecimalMark decimal_mark = DecimalMark::kAuto;
  DateOrder date_order = DateOrder::kAuto;
  TimeUnit time_unit = TimeUnit::kAuto;

  // Events of these types, such as "read", are treated like rows under min_value. They need no weight and no value.
  std::vector<std::string> hide_events;

  // The SQL that selects the rows from a database. Only the Python package reads databases. A log does not keep it.
  std::string query;

  // Says that a model has been trained on an earlier log of this layout. A later log may be small or lopsided, so the
  // shape of its columns does not overrule their names and positions. Model::later_read_options() sets this.
  bool is_later_log = false;

  // Says that the events matter more than their values, which are not ratings. A guessed column of values that is often
  // empty then goes unused, and its empty rows are kept. The command and Python set this unless they train on ratings.
  bool may_drop_values = false;

  // For ReadItems: the ids of a log's items. Unless item_column is given, the column that holds them is the id.
  std::vector<std::string> known_items;

  // Says which order a row belongs to, for Model::Together. It is never guessed. A row with a basket and no user is a
  // guest's: it counts in its basket, and makes no user.
  std::string basket_column;

  bool operator==(const ReadOptions&) const = default;
};

struct SkippedRows {
  std::string reason;  // Such as "no user".
  int64_t count = 0;
  std::string first;  // Such as "log.csv, line 7". Empty for a rule on the whole log, such as min_user_events.
};

// What the reader found in a log, and the choices that it made.
struct LogSummary {
  int64_t events = 0;  // The number of rows that became events.
  int64_t users = 0;
  int64_t items = 0;
  int64_t skipped = 0;
  std::vector<SkippedRows> skipped_rows;

  // In microseconds since 1970, UTC. Absent if the log has no times.
  std::optional<int64_t> earliest_time;
  std::optional<int64_t> latest_time;

  std::vector<std::string> files;

  // These fields describe the first file. Each column is named as ReadOptions would take it, or is empty if the file
  // has no such column.
  std::string format;  // Such as "comma-separated with a header, gzip".
  std::string user_column;
  std::string item_column;
  std::string value_column;
  std::string time_column;
  std::string event_column;
  std::string session_column;

  std::vector<std::string> notes;  // Other choices that were made, such as "dates are day-first".

  // Signs that the log may have been misread. Each is a sentence or two that names the column and the flag.
  std::vector<std::string> warnings;

  std::string basket_column;  // As the other columns.
  int64_t guest_events = 0;   // The rows with a basket and no user. They are neither among `events` nor skipped.
};

// Returns the summary as several lines of text for a person to read.
std::string Describe(const LogSummary& summary);

struct Event {
  std::string user;
  std::string item;
  std::optional<float> value;   // 1 if absent.
  std::optional<int64_t> time;  // In microseconds since 1970. Either every event of a log has one, or none has.

  // The sequence model uses these two fields, and ReadOptions::hide_events uses the type. Either may be empty.
  std::string type;     // Such as "view".
  std::string session;  // Identifies the visit. A log keeps only its hash, so Log::at leaves it empty.

  // Identifies the order, for Model::Together, and is kept as the session is. With it, `user` is empty for a guest.
  std::string basket;
};

// A matrix of users by items, in compressed sparse rows. A row's columns may be in any order, and may repeat.
template <typename Index>
struct CsrArrays {
  int64_t rows = 0;
  int64_t cols = 0;
  std::span<const Index> offsets;  // Has rows + 1 elements.
  std::span<const Index> columns;
  std::span<const float> values;  // If empty, every value is 1.
};

// A log of events in memory. It is immutable, and copies share its memory, which is freed with the last copy.
class Log {
 public:
  // FromEvents and FromMatrix apply min_value, hide_events, min_user_events and min_item_events, and ignore the other
  // options.
  static Log FromEvents(std::span<const Event> events, const ReadOptions& options = {});

  // Every row becomes a user and every column an item, even if it is empty. Their ids are their numbers, from 0. A
  // stored zero is not an event.
  static Log FromMatrix(const CsrArrays<int32_t>& matrix, const ReadOptions& options = {});
  static Log FromMatrix(const CsrArrays<int64_t>& matrix, const ReadOptions& options = {});

  const LogSummary& summary() const;
  const ReadOptions& options() const;  // The given options, plus choices that the log's cells settled.

  int64_t size() const { return summary().events; }

  // Returns the event at this index, in the order in which events were read. Throws OutOfRange.
  Event at(int64_t index) const;

  // Counts the distinct (user, item) pairs, including those that negative values cancel. This scans all the events.
  int64_t CountPairs() const;

 private:
  friend class data::LogAccess;
  struct State;

  explicit Log(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

// Reads a log. Each path is a file, a folder of files, or "-" for standard input. Throws NotFound, Io, DataLoss for a
// truncated or damaged archive, and ResourceExhausted if the input exceeds a limit. Any other problem, including a log
// with no usable row, throws InvalidArgument.
Log ReadLog(const std::filesystem::path& path, const ReadOptions& options = {});
Log ReadLog(std::span<const std::filesystem::path> paths, const ReadOptions& options = {});

// Reads a log from a data frame. Every function here that takes a stream reads it to its end and releases it, even on
// failure.
Log ReadLog(ArrowArrayStream* stream, const ReadOptions& options = {});

// The titles and attributes of items, with one row for each item.
struct ItemTable {
  std::vector<std::string> ids;                 // Distinct, and spelled as in a log.
  std::vector<std::string> columns;             // The names of the other columns.
  std::vector<std::vector<std::string>> cells;  // [column][row]. The values of a list are joined with `|`.
  std::optional<size_t> title_column;           // An index into `columns`.
  std::vector<std::string> notes;               // Messages on what the reader chose or skipped.
};

// Reads a table of items, which may also be a log or a folder. The only options used are item_column, known_items,
// skip_bad_rows and those for the file's format.
ItemTable ReadItems(const std::filesystem::path& path, const ReadOptions& options = {});
ItemTable ReadItems(ArrowArrayStream* stream, const ReadOptions& options = {});

// The attributes of users, with one row for each user. It has no title.
using UserTable = ItemTable;

// Reads a table of users as ReadItems reads one of items. Its id is in user_column, and known_items has users' ids.
UserTable ReadUsers(const std::filesystem::path& path, const ReadOptions& options = {});
UserTable ReadUsers(ArrowArrayStream* stream, const ReadOptions& options = {});

// Reads item ids from a file with one id on each line, or from the item column of a table. The list may be empty.
std::vector<std::string> ReadIds(const std::filesystem::path& path, const ReadOptions& options = {});

// One (user, item) pair for each row of a table, in the table's order. A missing id is an empty string.
struct IdPairs {
  std::vector<std::string> users;
  std::vector<std::string> items;
  std::vector<std::string> notes;  // Messages on the rows that were skipped.
};

IdPairs ReadPairs(const std::filesystem::path& path, const ReadOptions& options = {});
IdPairs ReadPairs(ArrowArrayStream* stream, const ReadOptions& options = {});

}  // namespace walnut
