// Finds the delimiter, the title rows and the header of delimited text, from its first rows.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "core/errors.h"
#include "data/read/cells/delimited.h"
#include "data/read/cells/splitter.h"
#include "data/read/cells/text_table.h"
#include "data/read/columns/column_names.h"
#include "data/read/text/decode.h"
#include "data/read/text/text.h"
#include "data/read/values/dates.h"
#include "data/read/values/numbers.h"

namespace walnut::data {
namespace {

constexpr size_t kTrialRows = 100;
constexpr size_t kMaxTitleRows = 50;
constexpr std::string_view kWholeLines = "\n";

struct Delimiter {
  std::string_view text;
  std::string_view name;
};

// The delimiters to try. If two score the same, the earlier one wins.
constexpr auto kDelimiters = std::to_array<Delimiter>(
    {{"\t", "tab"}, {"::", "::"}, {";", "semicolon"}, {",", "comma"}, {"|", "pipe"}, {" ", "space"}});

struct Row {
  std::vector<std::string> fields;
  Extent begin;
  Extent end;
  bool repeats_start = false;  // Whether it has the same fields as the row that the table seems to start on.

  size_t filled() const { return fields.size() - std::ranges::count(fields, std::string()); }
  bool is_comment() const { return fields[0].starts_with('#') || fields[0].starts_with('%'); }

  // Whether the row is like `,0,1,2`, the header that pandas writes for a frame whose columns have no names.
  bool numbers_the_columns() const {
    size_t column = 1;
    while (column < fields.size() && fields[column] == std::to_string(column - 1)) ++column;
    return fields[0].empty() && fields.size() > 2 && column == fields.size();
  }
};

bool IsData(std::string_view cell) { return IsNumber(cell) || IsDate(cell); }
bool HasDigit(std::string_view cell) { return std::ranges::any_of(cell, IsDigit); }

// Splits the first non-blank rows with one candidate delimiter, and finds the header and the width that result.
class Trial {
 public:
  Trial(std::string_view head, std::string_view delimiter, bool is_whole, size_t max_rows, const ReadOptions& options)
      : delimiter_(delimiter), options_(&options) {
    Splitter splitter(head, delimiter, is_whole);
    for (size_t cells = 0; rows_.size() < max_rows && (rows_.size() < 10 || cells < 100'000);) {
      const Extent begin = {splitter.bytes(), splitter.lines()};
      const Splitter::Result result = splitter.Next();
      if (result == Splitter::Result::kEnd) {
        has_all_rows_ = is_whole;
        break;
      }
      if (result == Splitter::Result::kTooWide && too_wide_line_ == 0) too_wide_line_ = splitter.line();
      if (IsBlank(splitter.fields())) continue;
      rows_.push_back(
          {{splitter.fields().begin(), splitter.fields().end()}, begin, {splitter.bytes(), splitter.lines()}});
      cells += splitter.fields().size();
    }
    if (!rows_.empty()) FindStart();
  }

  // The delimiter with the greatest score is chosen. The tuple lists the criteria, the most important first.
  auto Score() const {
    const auto body = std::span(rows_).subspan(start_);
    const auto is_numeric = [&](const Row& row) { return !Fits(row) || std::ranges::all_of(row.fields, IsNumber); };
    const auto follows_delimiter = [](const Row& row) {  // As the tab does in `1,<tab>2`.
      return row.fields[0].ends_with(',') || row.fields[0].ends_with(';') || row.fields[0].ends_with('|');
    };
    const bool is_padding = (delimiter_ == "\t" || delimiter_ == " ") && std::ranges::all_of(body, follows_delimiter);
    const bool is_credible =
        width_ > 1 && !is_padding && (agreement() >= 0.5 || (known_names_ >= 2 && delimiter_ != " "));
    // Spaces are common within fields, and tabs and `::` are not.
    return std::tuple(is_credible, has_header_ ? known_names_ : 0, std::lround(agreement() * 5),
                      std::ranges::all_of(body, is_numeric), delimiter_ != " ",
                      delimiter_ == "\t" || delimiter_ == "::", width_);
  }

  // Whether a file given as a list of ids is really a table. It is if it has a header, or if every line has a delimiter
  // that could not be part of an id.
  bool IsClearlyTable() const {
    if (width_ < 2 || delimiter_ == " ") return false;
    if (has_header_ && known_names_ > 0) return true;
    return agreement() == 1 && (delimiter_ == "\t" || delimiter_ == "::");
  }

  std::string_view delimiter() const { return delimiter_; }

  TextForm Form(std::string_view name, Expect expect) const {
    if (too_wide_line_ != 0) throw ResourceExhausted("{}, line {}: {}", name, too_wide_line_, RowTooWide().what());
    TextForm form = {.layout = {.name = std::string(name),
                                .format = FormatName(),
                                .delimiter = std::string(delimiter_),
                                .has_header = has_header_,
                                .columns = Columns(),
                                .is_whole = has_all_rows_}};
    Dialect dialect = {.delimiter = std::string(delimiter_), .width = width_};
    if (!rows_.empty()) form.preamble = has_header_ ? rows_[start_].end : rows_[start_].begin;
    if (has_header_) dialect.header = rows_[start_].fields;
    dialect.ends_with_title = expect == Expect::kItems && EndsWithOnlyText();
    if (start_ > 0) {
      form.layout.notes.push_back(fmt::format("the table starts on line {}, below {} of titles or comments",
                                              rows_[start_].begin.lines + 1, start_ == 1 ? "a row" : "rows"));
    }
    if (!has_header_ && options_->header == Header::kAuto && width_ > 1 &&
        std::ranges::none_of(rows_[start_].fields, HasDigit)) {
      form.layout.notes.emplace_back("the first row is read as data (--header yes makes it the header)");
    }
    form.syntax = MakeDelimitedSyntax(std::move(dialect));
    return form;
  }

 private:
  // Finds the row on which the table starts. All rows above a header are skipped as titles. Without a header only
  // comments are skipped, so that a bad first row is reported.
  void FindStart() {
    width_ = CommonestWidth();
    if (options_->header != Header::kNo && (FindNamedHeader() || FindOtherHeader())) {
      has_header_ = true;
      MarkRepeats();
      width_ = rows_[start_].fields.size();
      known_names_ = CountKnownNames(rows_[start_]);
      return;
    }
    const auto is_remark = [&](const Row& row) {
      return row.is_comment() && (!Fits(row) || row.fields[0].size() == 1 || row.fields[0][1] == ' ');
    };
    start_ = 0;
    while (start_ + 1 < rows_.size() && is_remark(rows_[start_])) ++start_;
  }

  bool FindNamedHeader() {
    for (start_ = 0; start_ < std::min(rows_.size(), kMaxTitleRows); ++start_) {
      const Row& row = rows_[start_];
      const bool is_prose = (row.is_comment() || delimiter_ == " ") && !Fits(row) && rows_.size() > 1;
      if (!is_prose && CountKnownNames(row) >= 2) return true;
      if (Fits(row) && row.filled() == width_ && width_ > 2 && std::ranges::any_of(row.fields, IsNumber)) break;
    }
    return false;
  }

  bool FindOtherHeader() {
    const auto starts_table = [&](const Row& row) {
      return Fits(row) && row.filled() >= std::min<size_t>(width_, 2) && !row.fields[0].starts_with("# ");
    };
    start_ = std::ranges::find_if(rows_, starts_table) - rows_.begin();
    if (start_ >= std::min(rows_.size(), kMaxTitleRows)) {
      start_ = 0;
      return options_->header == Header::kYes;
    }
    const Row& row = rows_[start_];
    if (options_->header == Header::kYes) return true;
    if (row.numbers_the_columns()) return true;
    if (std::ranges::any_of(row.fields, IsData)) return false;
    if (std::ranges::any_of(row.fields, [&](const std::string& cell) { return IsGiven(cell) || IsSurelyName(cell); })) {
      return true;
    }
    if (width_ == 1) return false;  // The first line of a list may be an id that looks unlike the rest.
    MarkRepeats();
    for (size_t column = 0; column < width_; ++column) {
      if (row.fields[column].empty() || IsMissing(row.fields[column])) continue;
      if (NearlyAllBelow(column, IsData) || (!HasDigit(row.fields[column]) && NearlyAllBelow(column, HasDigit))) {
        return !Recurs(row);
      }
    }
    return false;
  }

  void MarkRepeats() {
    for (Row& row : rows_) row.repeats_start = row.fields == rows_[start_].fields;
  }

  bool NearlyAllBelow(size_t column, bool (*test)(std::string_view)) const {
    size_t cells = 0;
    size_t passed = 0;
    for (const Row& row : std::span(rows_).subspan(start_ + 1)) {
      if (!Fits(row) || IsMissing(row.fields[column]) || row.repeats_start) continue;
      ++cells;
      passed += test(row.fields[column]);
    }
    return cells > 0 && passed * 10 >= cells * 9;
  }

  // Whether the last column is a title and the only one with text, so that a stray delimiter can only be part of it.
  bool EndsWithOnlyText() const {
    if (width_ < 2 || start_ >= rows_.size() || delimiter_ == " ") return false;
    if (has_header_ && !FitName(rows_[start_].fields.back(), Role::kTitle)) return false;
    for (size_t column = 0; column + 1 < width_; ++column) {
      if (!NearlyAllBelow(column, column == 0 ? HasDigit : IsData)) return false;
    }
    return !NearlyAllBelow(width_ - 1, IsData);
  }

  // Whether a cell of `first` appears again lower in its column. Ids repeat, but column names do not.
  bool Recurs(const Row& first) const {
    return std::ranges::any_of(std::span(rows_).subspan(start_ + 1), [&](const Row& row) {
      if (!Fits(row) || row.fields == first.fields) return false;
      return !std::ranges::equal(row.fields, first.fields, [](auto& a, auto& b) { return a.empty() || a != b; });
    });
  }

  size_t CountKnownNames(const Row& row) const {
    const size_t numbers = std::ranges::count_if(row.fields, IsNumber);
    const size_t names =
        std::ranges::count_if(row.fields, [&](const std::string& cell) { return IsGiven(cell) || IsKnownName(cell); });
    return names > 2 * numbers || std::ranges::any_of(row.fields, IsSurelyName) ? names : 0;
  }

  bool IsGiven(std::string_view cell) const {
    const auto given = {&options_->user_column, &options_->item_column, &options_->value_column, &options_->time_column,
                        &options_->event_column};
    return std::ranges::any_of(given, [&](const std::string* name) {
      return !name->empty() && *name != "none" && SameIgnoringCase(*name, cell) && !IsNumber(cell);
    });
  }

  size_t CommonestWidth() const {
    std::map<size_t, size_t> counts;
    for (const Row& row : rows_) counts[row.fields.size()] += row.is_comment() ? 1 : kTrialRows;
    const auto rank = [&](const Row& row) { return std::pair(counts[row.fields.size()], row.fields.size() > 1); };
    return std::ranges::max_element(rows_, {}, rank)->fields.size();
  }

  bool Fits(const Row& row) const { return row.fields.size() == width_; }

  double agreement() const {
    const auto body = std::span(rows_).subspan(start_);
    const auto fitting = std::ranges::count_if(body, [&](const Row& row) { return Fits(row); });
    return static_cast<double>(fitting) / static_cast<double>(std::max<size_t>(body.size(), 1));
  }

  std::vector<Column> Columns() const {
    std::vector<Column> columns(width_);
    const bool is_numbered = width_ > 1 && rows_[start_].numbers_the_columns();
    const auto as_utf8 = [](const std::string& text) { return IsUtf8(text) ? text : FromWindows1252(text); };
    for (size_t i = 0; i < width_; ++i) {
      columns[i].name = has_header_ ? as_utf8(std::string(Trim(rows_[start_].fields[i]))) : std::to_string(i + 1);
      if (i > 0 && is_numbered) columns[i].name = std::to_string(i + 1);
      for (const Row& row : std::span(rows_).subspan(start_ + (has_header_ ? 1 : 0))) {
        if (has_header_ && row.repeats_start) continue;
        columns[i].sample.push_back(i < row.fields.size() ? as_utf8(row.fields[i]) : "");
      }
    }
    return columns;
  }

  std::string FormatName() const {
    const auto known = std::ranges::find(kDelimiters, delimiter_, &Delimiter::text);
    const std::string name = known != kDelimiters.end() ? std::string(known->name) : Quoted(delimiter_);
    return fmt::format("{} {} a header", delimiter_ == kWholeLines ? "a list" : name + "-separated",
                       has_header_ ? "with" : "without");
  }

  std::string_view delimiter_;
  const ReadOptions* options_;
  std::vector<Row> rows_;
  int64_t too_wide_line_ = 0;
  size_t width_ = 0;
  size_t start_ = 0;  // The index of the header row, or of the first data row if there is no header.
  bool has_header_ = false;
  bool has_all_rows_ = false;
  size_t known_names_ = 0;
};

std::string_view GivenDelimiter(std::string_view given) {
  if (given == "\\t") return "\t";
  const auto named = std::ranges::find(kDelimiters, given, &Delimiter::name);
  if (given.find_first_of(std::string_view("\"\r\n\0", 4)) != std::string_view::npos) {
    throw InvalidArgument("--delimiter cannot hold a quote, a line end or a NUL, got {}", Quoted(given));
  }
  return named != kDelimiters.end() ? named->text : given;
}

// If the text starts with Excel's line `sep=;`, removes that line from `head` and returns the delimiter that it names.
std::string_view DeclaredDelimiter(std::string_view& head) {
  std::string_view rest = head;
  const bool is_quoted = TakePrefix(rest, "\"");
  if (rest.size() < 6 || !SameIgnoringCase(rest.substr(0, 4), "sep=")) return {};
  const std::string_view delimiter = rest.substr(4, 1);
  rest.remove_prefix(5);
  if (is_quoted) TakePrefix(rest, "\"");
  while (TakePrefix(rest, delimiter)) continue;
  if (!TakePrefix(rest, "\r\n") && !TakePrefix(rest, "\n") && !TakePrefix(rest, "\r")) return {};
  head = rest;
  return GivenDelimiter(delimiter);
}

std::string_view GuessDelimiter(std::string_view head, bool is_whole, const ReadOptions& options, Expect expect) {
  std::optional<Trial> best;
  for (const Delimiter& delimiter : kDelimiters) {
    if (head.find(delimiter.text) == std::string_view::npos) continue;
    Trial trial(head, delimiter.text, is_whole, kTrialRows, options);
    if (!best || trial.Score() > best->Score()) best = std::move(trial);
  }
  if (!best) return kWholeLines;
  const bool is_table =
      expect != Expect::kList || !options.item_column.empty() ? std::get<0>(best->Score()) : best->IsClearlyTable();
  return is_table ? best->delimiter() : kWholeLines;
}

}  // namespace

TextForm DetectDelimited(std::string_view name, std::string_view head, bool is_whole, const ReadOptions& options,
                         Expect expect) {
  if (!is_whole) head = head.substr(0, WholeLines(head));
  const size_t size = head.size();
  std::string_view delimiter = DeclaredDelimiter(head);
  if (!options.delimiter.empty()) delimiter = GivenDelimiter(options.delimiter);
  if (delimiter.empty()) delimiter = GuessDelimiter(head, is_whole, options, expect);
  TextForm form = Trial(head, delimiter, is_whole, SampleRows(1), options).Form(name, expect);
  form.preamble.bytes += size - head.size();
  form.preamble.lines += size != head.size() ? 1 : 0;
  return form;
}

}  // namespace walnut::data
