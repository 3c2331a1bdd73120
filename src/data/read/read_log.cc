// Implements ReadLog, which reads one table after another into the same columns.
#include "data/read/read_log.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/errors.h"
#include "data/extremes.h"
#include "data/finish_log.h"
#include "data/guests.h"
#include "data/read/cells/table.h"
#include "data/read/columns/columns.h"
#include "data/read/columns/frame_shapes.h"
#include "data/read/columns/profile.h"
#include "data/read/columns/time_of_day.h"
#include "data/read/event_sink.h"
#include "data/read/journal_log.h"
#include "data/read/parts.h"
#include "data/read/text/text.h"
#include "data/read/typed_sources.h"
#include "data/read/values/dates.h"
#include "data/read/values/numbers.h"
#include "walnut/log.h"

namespace walnut::data {
namespace {

// For DecimalMark and DateOrder, which both list kAuto and then the two conventions. Year-first dates have only one
// reading, so they fall under neither.
template <typename Option>
Convention ConventionOf(Option option) {
  return option == Option::kAuto ? Convention::kUnknown : static_cast<Convention>(static_cast<int>(option) - 1);
}

// Guesses the decimal mark of 1,234 or 1.234, for use if no other value decides. It looks at the other columns, and
// then at the delimiter.
Convention LikelyDecimalMark(const Layout& layout, size_t values) {
  bool has_points = false;
  bool has_commas = false;
  for (const Column& column : layout.columns) {
    for (const std::string& cell : std::span(column.sample).first(std::min<size_t>(column.sample.size(), 50))) {
      const Readings<double> number = ParseNumber(cell);
      has_points |= number.first && !number.second;
      has_commas |= number.second && !number.first;
    }
  }
  if (has_points != has_commas) return has_points ? Convention::kFirst : Convention::kSecond;
  const auto has_comma = [](const std::string& cell) { return cell.find(',') != std::string::npos; };
  const bool is_unclear = layout.delimiter == ";" || std::ranges::any_of(layout.columns[values].sample, has_comma);
  return layout.delimiter != "," && is_unclear ? Convention::kUnknown : Convention::kFirst;
}

bool IsNumeric(CellType type) { return type == CellType::kInteger || type == CellType::kFloat; }

class LogReader {
 public:
  LogReader(const ReadOptions& options, int64_t total_bytes, const Spread& spread)
      : options_(options), spread_(spread), settled_(options), context_(options, total_bytes) {
    for (const auto& [event, weight] : options.event_weights) {
      if (!std::isfinite(static_cast<float>(weight))) {
        throw InvalidArgument("--event-weights gives {} the weight {}, which is not finite", Quoted(event), weight);
      }
    }
  }

  void Note(std::string note) { AddNote(context_.summary, std::move(note)); }

  // `is_only` says that the log has no other table.
  void Read(Table& table, bool is_only) {
    context_.summary.files.push_back(table.layout().name);
    if (!table.layout().has_rows()) {
      return Note(
          fmt::format("{} {}", table.layout().name, table.layout().columns.empty() ? "is empty" : "has no rows"));
    }
    Layout layout = WithFirstHeader(table.layout());
    layout.is_whole &= is_only;
    RequireShapeOfLog(layout, OptionsFor(layout));
    const LogColumns chosen = ChooseColumns(layout);
    if (!first_) {
      Summarize(layout, chosen);
    } else {
      CompareWithFirst(layout, chosen);
    }
    for (const std::string& note : layout.notes) Note(note);
    for (const std::string& note : chosen.notes) Note(note);
    for (const std::string& warning : chosen.warnings) context_.summary.warnings.push_back(warning);

    Selection selection = {.columns = {chosen.user, chosen.item}};
    const EventRules rules = Prepare(layout, chosen, selection);
    const std::optional<DateAndTime> to_join = SelectTimeOfDay(layout, chosen, selection);
    const auto make_sink = [&] {
      std::unique_ptr<RowSink> sink = MakeEventSink(rules, columns_);
      return to_join ? JoinDateAndTime(*to_join, std::move(sink)) : std::move(sink);
    };
    table.Scan(selection, make_sink, context_);
    sources_.push_back({.name = layout.name, .end = static_cast<int64_t>(columns_.size())});
    // Ids come back as integers only if every file has them as numbers, since `007` in another would lose its zeros.
    if (sources_.size() == 1 || IsNumeric(user_type_)) user_type_ = layout.columns[chosen.user].type;
    if (sources_.size() == 1 || IsNumeric(item_type_)) item_type_ = layout.columns[chosen.item].type;
  }

  Log Finish(std::span<const std::filesystem::path> journals = {}) && {
    LogSummary& summary = context_.summary;
    const Peers& peers = spread_.peers;
    if (peers.All(columns_.size() == 0 && summary.skipped == 0) && journals.empty()) {
      throw InvalidArgument("{}. A log needs a row for each event, with a user and an item",
                            fmt::join(summary.notes, ", "));
    }
    columns_.values.Finish(peers);
    columns_.times.Finish(peers);
    CheckShortYears();
    if (peers.Any(!columns_.values.values().empty())) columns_.values.values().resize(columns_.size(), 1);
    if (peers.Any(!columns_.types.rows.empty())) columns_.types.rows.resize(columns_.size(), kNoType);
    NoteFindings();
    SettleConventions();
    settled_.query.clear();  // It says nothing about later logs, and may hold secrets.
    EventLog log = {.users = FinishIds(columns_.users, user_type_),
                    .items = FinishIds(columns_.items, item_type_),
                    .user = std::move(columns_.users.rows),
                    .item = std::move(columns_.items.rows),
                    .value = std::move(columns_.values.values()),
                    .time = std::move(columns_.times.values()),
                    .sources = std::move(sources_),
                    .types = Ids(std::move(columns_.types.index)),
                    .type = std::move(columns_.types.rows),
                    .session = std::move(columns_.sessions),
                    .basket = std::move(columns_.baskets)};
    AddJournals(journals, options_, log, summary, peers);
    NoteExtremes(log, std::exchange(columns_.places, {}), peers);
    settled_.is_later_log = settled_.may_drop_values = false;  // They describe only this call.
    return FinishLog(std::move(log), settled_, std::move(summary), spread_, advice_);
  }

 private:
  // Gives a file without a header the first file's header. Of the parts that `split` makes, only the first has one.
  Layout WithFirstHeader(Layout layout) const {
    if (first_ && first_->has_header && !layout.has_header && layout.columns.size() == first_->columns.size()) {
      layout.has_header = true;
      for (size_t i = 0; i < layout.columns.size(); ++i) layout.columns[i].name = first_->columns[i].name;
    }
    return layout;
  }

  LogColumns ChooseColumns(const Layout& layout) const {
    ReadOptions options = OptionsFor(layout);
    LogColumns chosen = ChooseLogColumns(layout, options);
    if (!first_ || !chosen.time_is_unnamed || !context_.summary.time_column.empty()) return chosen;
    options.time_column = "none";  // The first file gave no reason to take that column for the time.
    return ChooseLogColumns(layout, options);
  }

  // A later file uses the columns of the first where it has them, so no guess changes from file to file.
  ReadOptions OptionsFor(const Layout& layout) const {
    ReadOptions options = options_;
    if (!first_ || first_->has_header != layout.has_header) return options;
    const auto keep = [&](std::string& option, const std::string& first) {
      if (option.empty() && !first.empty() && FindColumn(layout, first)) option = first;
    };
    const LogSummary& summary = context_.summary;
    if (!layout.has_header && layout.columns.size() != first_->columns.size()) return options;
    if (FindColumn(layout, summary.user_column) && FindColumn(layout, summary.item_column)) {
      options.is_later_log = true;
      if (declines_value_) options.value_column = "none";
    }
    keep(options.user_column, summary.user_column);
    keep(options.item_column, summary.item_column);
    keep(options.value_column, summary.value_column);
    keep(options.time_column, summary.time_column);
    keep(options.event_column, summary.event_column);
    return options;
  }

  void Summarize(const Layout& layout, const LogColumns& chosen) {
    first_ = layout;
    settled_ = chosen.settled;
    advice_ = chosen.advice;
    declines_value_ = chosen.declines_value;
    LogSummary& summary = context_.summary;
    const auto key = [&](std::optional<size_t> column) { return column ? ColumnKey(layout, *column) : ""; };
    summary.format = layout.format;
    summary.user_column = key(chosen.user);
    summary.item_column = key(chosen.item);
    summary.value_column = key(chosen.value);
    summary.time_column = key(chosen.time);
    summary.session_column = key(chosen.session);
    summary.basket_column = key(chosen.basket);
    if (!options_.event_weights.empty() || !options_.hide_events.empty()) {
      summary.event_column = key(chosen.event);
    } else if (chosen.event && (layout.has_header || Profile(layout.columns[*chosen.event]).event_words)) {
      Note(fmt::format("every kind of event in {} counts alike (--event-weights tells them apart)",
                       ShowColumn(layout, *chosen.event)));
    }
  }

  void CompareWithFirst(const Layout& layout, const LogColumns& chosen) {
    const LogSummary& summary = context_.summary;
    if (chosen.time.has_value() == summary.time_column.empty()) {
      throw InvalidArgument("only one of {} and {} has times. Name their column with --time-column, or give it none",
                            first_->name, layout.name);
    }
    if (chosen.value.has_value() == summary.value_column.empty()) {
      Note("some files have no values, and each of their rows counts 1");
    }
    if (FindColumn(layout, summary.user_column) != chosen.user ||
        FindColumn(layout, summary.item_column) != chosen.item) {
      Note(fmt::format("in some files the user is {} and the item is {}", Quoted(ColumnKey(layout, chosen.user)),
                       Quoted(ColumnKey(layout, chosen.item))));
    }
  }

  // Also adds the rules' columns to the selection, and starts a file in the undecided columns.
  EventRules Prepare(const Layout& layout, const LogColumns& chosen, Selection& selection) {
    EventRules rules = {.event_weights = {options_.event_weights.begin(), options_.event_weights.end()},
                        .hide_events = options_.hide_events};
    if (chosen.value) {
      const bool is_text = layout.columns[*chosen.value].type == CellType::kText;
      rules.values = {.column = ColumnKey(layout, *chosen.value),
                      .mark = is_text ? ConventionOf(options_.decimal_mark) : Convention::kFirst};
      columns_.values.StartFile(rules.values->column, LikelyDecimalMark(layout, *chosen.value));
      selection.columns.push_back(*chosen.value);
    } else {
      columns_.values.StartFile("", Convention::kFirst);
    }
    if (chosen.time) {
      const Column& column = layout.columns[*chosen.time];
      const TimeUnit unit = column.type == CellType::kTime ? TimeUnit::kMicroseconds : options_.time_unit;
      rules.times = EventRules::Times{.column = ColumnKey(layout, *chosen.time),
                                      .order = ConventionOf(options_.date_order),
                                      .parser = TimeParser(unit, options_.date_order, column.sample)};
      if (options_.date_order == DateOrder::kAuto) WatchForShortYears(layout, column);
      if (unit == TimeUnit::kAuto && rules.times->parser.unit() != TimeUnit::kSeconds) {
        Note(fmt::format("times are {} (--time-unit chooses)", rules.times->parser.unit_name()));
      }
      columns_.times.StartFile(rules.times->column, Convention::kUnknown);
      selection.columns.push_back(*chosen.time);
    }
    const auto select = [&](size_t column) {
      const size_t place = std::ranges::find(selection.columns, column) - selection.columns.begin();
      if (place == selection.columns.size()) selection.columns.push_back(column);
      return place;
    };
    // Without a header, a column of words could be anything.
    const bool is_asked_for =
        !options_.event_column.empty() || !options_.event_weights.empty() || !options_.hide_events.empty();
    if (chosen.event && (layout.has_header || is_asked_for)) rules.type = select(*chosen.event);
    if (chosen.session) rules.session = select(*chosen.session);
    if (chosen.basket) rules.basket = select(*chosen.basket);
    return rules;
  }

  std::optional<DateAndTime> SelectTimeOfDay(const Layout& layout, const LogColumns& chosen, Selection& selection) {
    const std::optional<size_t> column = chosen.time ? FindTimeOfDay(layout, *chosen.time) : std::nullopt;
    if (!column) return std::nullopt;
    Note(fmt::format("the time of day is in {}", Quoted(ColumnKey(layout, *column))));
    selection.columns.push_back(*column);
    return DateAndTime{
        .date = static_cast<size_t>(std::ranges::find(selection.columns, *chosen.time) - selection.columns.begin()),
        .time_of_day = selection.columns.size() - 1,
        .date_type = layout.columns[*chosen.time].type};
  }

  void WatchForShortYears(const Layout& layout, const Column& dates) {
    const auto example = std::ranges::find_if_not(dates.sample, IsMissing);
    const auto fits = [](const std::string& cell) { return IsMissing(cell) || CouldStartWithYear(cell); };
    if (short_year_.empty() && example != dates.sample.end() && std::ranges::all_of(dates.sample, fits)) {
      short_year_ = fmt::format("{}: {} in column {}", layout.name, Quoted(*example), Quoted(dates.name));
    }
  }

  // 24-01-31 has been read as day-first, as 31-01-24 has. Only all the dates together can confirm that.
  void CheckShortYears() {
    if (spread_.peers.All(short_year_.empty()) || columns_.times.Used(Convention::kSecond)) return;
    if (!MightBeYearFirst(columns_.times.values(), spread_.peers)) return;
    throw InvalidArgument(
        "{} starts with either its day or its year, and the other dates do not tell which. Choose with --date-order "
        "day-first or --date-order year-first",
        short_year_);
  }

  void NoteFindings() {
    if (columns_.times.Used(Convention::kFirst)) Note("dates are day-first");
    if (columns_.times.Used(Convention::kSecond)) Note("dates are month-first");
    if (columns_.values.Used(Convention::kSecond)) {
      Note("values have a decimal comma");
    } else if (columns_.values.guessed()) {
      Note("values are taken to have a decimal point, so 1,234 is more than 1.234 (--decimal-mark chooses)");
    }
    if (sources_.empty()) return;  // Only a table's rows are looked through for these names, and not a journal's.
    for (const auto& [event, weight] : options_.event_weights) {
      if (!spread_.peers.Any(columns_.events_met.contains(event)))
        Note(fmt::format("no row has the event {}", Quoted(event)));
    }
  }

  // Records the conventions that the cells decided. A decimal point is not recorded, since an ambiguous file gets it by
  // default.
  void SettleConventions() {
    const bool is_day_first = columns_.times.Used(Convention::kFirst);
    if (is_day_first != columns_.times.Used(Convention::kSecond)) {
      settled_.date_order = is_day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
    }
    if (columns_.values.Used(Convention::kSecond) && !columns_.values.Used(Convention::kFirst)) {
      settled_.decimal_mark = DecimalMark::kComma;
    }
  }

  Ids FinishIds(IdColumn& column, CellType type) {
    DropZeroFractions(column, sources_, spread_.peers);
    if (const std::string_view id = FindRoundedId(column.index); !id.empty()) {
      Note(fmt::format("the id {} looks rounded by a spreadsheet, so several ids may have become one", Quoted(id)));
    }
    // pandas turns a column of integers into floats as soon as one is missing.
    bool is_integer = IsNumeric(type);
    for (int32_t row = 0; is_integer && row < column.index.size(); ++row)
      is_integer = IsWholeNumber(column.index.Key(row)) || column.index.Key(row) == kGuestId;
    return Ids(std::move(column.index), is_integer ? IdType::kInteger : IdType::kText);
  }

  const ReadOptions& options_;
  const Spread& spread_;
  // The options plus what this log's cells decided, so that a later, smaller log is read the same way.
  ReadOptions settled_;
  ReadContext context_;
  std::optional<Layout> first_;
  ColumnAdvice advice_;  // This and the next are the first file's.
  bool declines_value_ = false;
  std::string short_year_;  // The place of a date such as 24-01-31, if a file has only dates of that form.
  EventColumns columns_;
  std::vector<Source> sources_;
  CellType user_type_ = CellType::kText;
  CellType item_type_ = CellType::kText;
};

}  // namespace

Log ReadLogPart(std::span<const std::filesystem::path> paths, const ReadOptions& options, const Spread& spread) {
  if (paths.empty()) throw InvalidArgument("no log was given");
  FileList files = ListFiles(paths);
  RequireDatabaseForQuery(files.paths, options);
  const auto is_table = [](const std::filesystem::path& path) { return path == "-" || !io::IsJournal(path); };
  const std::span<const std::filesystem::path> journals = std::ranges::stable_partition(files.paths, is_table);
  const std::span tables(files.paths.data(), files.paths.size() - journals.size());
  const std::vector<Part> parts = DivideFiles(tables, journals, options, spread.peers);

  LogReader reader(options, files.total_bytes / spread.peers.size(), spread);
  for (const std::string& note : files.notes) reader.Note(note);
  for (size_t i = 0; i < tables.size(); ++i) reader.Read(*OpenTable(tables[i], options, parts[i]), tables.size() == 1);
  return std::move(reader).Finish(journals);
}

}  // namespace walnut::data

namespace walnut {

Log ReadLog(const std::filesystem::path& path, const ReadOptions& options) {
  return ReadLog(std::span(&path, 1), options);
}

Log ReadLog(std::span<const std::filesystem::path> paths, const ReadOptions& options) {
  return data::ReadLogPart(paths, options, {});
}

Log ReadLog(ArrowArrayStream* stream, const ReadOptions& options) {
  const std::unique_ptr<data::Table> table = data::OpenTable(stream);
  data::RequireDatabaseForQuery({}, options);
  const data::Spread alone;
  data::LogReader reader(options, 0, alone);
  reader.Read(*table, true);
  return std::move(reader).Finish();
}

}  // namespace walnut
