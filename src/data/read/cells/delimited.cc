#include "data/read/cells/delimited.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "core/errors.h"
#include "data/read/cells/splitter.h"
#include "data/read/limits.h"
#include "data/read/text/decode.h"
#include "data/read/text/text.h"

namespace walnut::data {
namespace {

// Whether the row is a line of dashes, such as Markdown and database shells draw under a header.
bool IsRuledLine(std::span<const std::string_view> fields) {
  return std::ranges::all_of(fields, [](std::string_view field) {
    return field.empty() || (field.find_first_not_of("-+:") == field.npos && field.find("---") != field.npos);
  });
}

template <typename Text>
size_t SumOfSizes(std::span<const Text> fields) {
  size_t sum = 0;
  for (const Text& field : fields) sum += field.size();
  return sum;
}

// Two rows give the same result if one has the other's fields in any order and case.
template <typename Text>
std::vector<std::string> SortedLowerCase(std::span<const Text> fields) {
  std::vector<std::string> texts(fields.begin(), fields.end());
  for (std::string& text : texts) std::ranges::transform(text, text.begin(), ToLower);
  std::ranges::sort(texts);
  return texts;
}

// Whether the row is like `17:`, which names the item of the rows below it in the Netflix Prize's files.
bool HeadsBlock(std::span<const std::string_view> fields) {
  std::string_view id = fields[0];
  return fields.size() == 1 && TakeSuffix(id, ":") && !id.empty() && IsDigit(id.back()) && id.find(' ') == id.npos;
}

// Returns the stretch of `text` from the first field to the last, or nothing if the row has quotes there.
std::optional<std::string_view> Rejoined(std::span<const std::string_view> fields, std::string_view text) {
  const auto is_in_text = [&](std::string_view field) {
    return std::less()(text.data(), field.data()) && !std::less()(text.data() + text.size(), field.data());
  };
  if (!is_in_text(fields.front()) || !is_in_text(fields.back()) || fields.front().data()[-1] == '"')
    return std::nullopt;
  const std::string_view joined(fields.front().data(), fields.back().data() + fields.back().size());
  return joined.find('\n') == joined.npos ? std::optional(joined) : std::nullopt;
}

class DelimitedSyntax final : public Syntax {
 public:
  explicit DelimitedSyntax(Dialect dialect) : dialect_(std::move(dialect)), min_width_(dialect_.width) {
    for (const std::string& name : dialect_.header) {
      if (!name.empty()) starts_as_data_.Add(name);
    }
    starts_as_data_.AddAnySize("-");  // A ruled line can start with a field of any length.
    while (!dialect_.header.empty() && min_width_ > 1 && dialect_.header[min_width_ - 1].empty()) --min_width_;
  }

  std::string_view unit() const override { return "line"; }

  size_t Cut(std::string_view text) const override { return WholeLines(text); }

  Extent Parse(std::string_view text, bool is_last, const Selection& selection, RowWriter& writer) const override {
    const std::span<const size_t> columns = selection.columns;
    Splitter splitter(text, dialect_.delimiter, is_last);
    std::optional<bool> is_utf8;  // Most texts are ASCII, and need no check.
    const auto convert = [&](std::span<std::string_view> cells) {
      if (splitter.is_ascii()) return;
      if (!is_utf8.has_value()) is_utf8 = IsUtf8(text);
      if (!*is_utf8) MakeUtf8(cells, writer);
    };
    std::vector<std::string_view> mended;
    while (true) {
      if (const BareRows rows = splitter.NextBareRows(dialect_.width, writer.room(), starts_as_data_); rows.size > 0) {
        const std::span<std::string_view> cells = writer.AddBatch(rows.first_line, static_cast<int64_t>(rows.size));
        CutOut(rows, columns, cells);
        convert(cells);
        continue;
      }
      const Splitter::Result result = splitter.Next();
      if (result == Splitter::Result::kEnd) break;
      std::span<const std::string_view> fields = splitter.fields();
      if (dialect_.ends_with_title) fields = WithWholeTitle(fields, text, mended, writer.issues());
      const bool is_ordinary = result == Splitter::Result::kRow && fields.size() == dialect_.width &&
                               splitter.lines() == splitter.line() && starts_as_data_.Passes(fields[0]);
      if (is_ordinary || Admit(result, fields, splitter.line(), writer.issues())) {
        const std::span<std::string_view> cells = writer.Add(splitter.line());
        for (size_t i = 0; i < cells.size(); ++i)
          cells[i] = columns[i] < fields.size() ? fields[columns[i]] : std::string_view();
        convert(cells);
      }
    }
    writer.Flush();
    return {.bytes = splitter.bytes(), .lines = splitter.lines()};
  }

 private:
  // Sets the cells, [rows, columns], one column at a time, which keeps the inner loop short.
  void CutOut(const BareRows& rows, std::span<const size_t> columns, std::span<std::string_view> cells) const {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i] < dialect_.width) {
        rows.CutOut(columns[i], &cells[i], columns.size());
      } else {
        for (size_t cell = i; cell < cells.size(); cell += columns.size()) cells[cell] = {};
      }
    }
  }

  // Makes one field of a title that delimiters have split. The result may lie in `mended`.
  std::span<const std::string_view> WithWholeTitle(std::span<const std::string_view> fields, std::string_view text,
                                                   std::vector<std::string_view>& mended, Issues& issues) const {
    if (fields.size() <= dialect_.width || IsBlank(fields.subspan(dialect_.width))) return fields;
    const std::optional<std::string_view> title = Rejoined(fields.subspan(dialect_.width - 1), text);
    if (!title) return fields;
    issues.Note("some titles hold the delimiter without quotes, and are read to the end of their rows");
    const std::span before = fields.first(dialect_.width - 1);
    mended.assign(before.begin(), before.end());
    mended.push_back(*title);
    return mended;
  }

  // Converts each cell separately, so that a valid UTF-8 id is not changed by a bad byte in another cell, as in a file
  // joined from two systems.
  static void MakeUtf8(std::span<std::string_view> cells, RowWriter& writer) {
    for (std::string_view& cell : cells) {
      if (IsUtf8(cell)) continue;
      cell = writer.Keep(Trim(FromWindows1252(cell)));
      writer.issues().Note(kWindows1252Note);
    }
  }

  // Decides whether an irregular row is data. If it is not, and is not blank, the reason goes to `issues`.
  bool Admit(Splitter::Result result, std::span<const std::string_view> fields, int64_t line, Issues& issues) const {
    if (result == Splitter::Result::kTooWide) {
      issues.Refuse(line, RowTooWide());
    } else if (result == Splitter::Result::kOpenQuote) {
      issues.Malformed(line, "unclosed quote", [] { return "a quote opens and is not closed. Close or remove it"; });
    } else if (IsBlank(fields)) {
      return false;
    } else if (!dialect_.header.empty() && IsRuledLine(fields)) {
      issues.Skip(line, "ruled line");
    } else if (dialect_.header.empty() && dialect_.width > 1 && HeadsBlock(fields)) {
      issues.Refuse(line, InvalidArgument("{} heads a block of rows, which lack that id. Write it on each of them",
                                          Quoted(fields[0])));
    } else if (std::ranges::any_of(fields, [&](std::string_view field) { return HoldsRows(field); })) {
      issues.Malformed(line, "quote round several rows",
                       [] { return "a quote opens here, and takes in the rows up to another. Remove the quote"; });
    } else if (fields.size() < min_width_ || !IsBlank(fields.subspan(std::min(fields.size(), dialect_.width)))) {
      issues.Malformed(line, "wrong number of fields", [&] {
        return fmt::format(
            "expected {} fields, found {}. {}", dialect_.width, fields.size(),
            fields.size() > dialect_.width ? "Put quotes round a field that holds the delimiter" : "Complete the row");
      });
    } else {
      return dialect_.header.empty() || !IsHeader(fields.first(min_width_), line, issues);
    }
    return false;
  }

  // Whether a quoted field has swallowed whole rows. Programs that write tabs or `::` seldom quote, so two stray quotes
  // in one column can look like one field.
  bool HoldsRows(std::string_view field) const {
    const std::string& delimiter = dialect_.delimiter;
    if (delimiter != "\t" && delimiter != "::") return false;
    const size_t lines = std::ranges::count(field, '\n');
    if (lines == 0) return false;
    size_t delimiters = 0;
    for (size_t at = 0; (at = field.find(delimiter, at)) != field.npos; at += delimiter.size()) ++delimiters;
    return delimiters > 0 && delimiters == lines * (dialect_.width - 1);
  }

  // Whether the row repeats the header, as happens when files are concatenated.
  bool IsHeader(std::span<const std::string_view> fields, int64_t line, Issues& issues) const {
    const auto names = std::span(dialect_.header).first(fields.size());
    const auto is_first = [&](std::string_view name) { return SameIgnoringCase(name, fields[0]); };
    if (std::ranges::none_of(names, is_first)) return false;
    if (std::ranges::equal(fields, names, SameIgnoringCase)) {
      issues.Skip(line, "repeated header");
      return true;
    }
    if (SumOfSizes(fields) != SumOfSizes(names) || SortedLowerCase(fields) != SortedLowerCase(names)) return false;
    issues.Refuse(line, InvalidArgument("the header comes again, in another order. Give the joined files one by one"));
    return true;
  }

  Dialect dialect_;
  size_t min_width_;                 // A row may omit trailing columns that have no name.
  FirstFieldFilter starts_as_data_;  // A row that passes cannot be a header, a ruled line or blank.
};

}  // namespace

std::unique_ptr<Syntax> MakeDelimitedSyntax(Dialect dialect) {
  return std::make_unique<DelimitedSyntax>(std::move(dialect));
}

size_t WholeLines(std::string_view text) {
  TakeSuffix(text, "\r");  // An LF may follow.
  return text.rend() - std::find_if(text.rbegin(), text.rend(), [](char c) { return c == '\n' || c == '\r'; });
}

bool IsBlank(std::span<const std::string_view> fields) { return std::ranges::all_of(fields, &std::string_view::empty); }

Error RowTooWide() {
  return ResourceExhausted("the row has more than the limit of {} fields. Check the file's line ends", kMaxFields);
}

}  // namespace walnut::data
