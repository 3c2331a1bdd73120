#include "data/read/cells/splitter.h"

#include <algorithm>

#include "data/read/limits.h"

namespace walnut::data {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

int64_t CountLineEnds(std::string_view text) {
  int64_t count = 0;
  for (size_t i = 0; i < text.size(); ++i)
    count += text[i] == '\r' || (text[i] == '\n' && (i == 0 || text[i - 1] != '\r'));
  return count;
}

std::string Unescaped(std::string_view text, char escape) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == escape && i + 1 < text.size() && (text[i + 1] == '"' || text[i + 1] == escape)) ++i;
    plain += text[i];
  }
  return plain;
}

// Counts the rows, up to `rows.size`, that are bare. `kEnding` is the first byte of their line ends, and `kWidth` is
// either zero or their width.
template <char kEnding, size_t kWidth>
size_t CountBareOf(const BareRows rows, size_t width, char delimiter, const FirstFieldFilter& filter) {
  const char* const text = rows.text;
  const bool is_crlf = rows.marks_per_row > width;
  const size_t delimiters = (kWidth > 0 ? kWidth : width) - 1;
  const char* start = text + rows.begin;
  const uint32_t* mark = rows.marks;
  for (size_t row = 0; row < rows.size; ++row) {
    const std::string_view first(start, text + *mark);
    if (!IsPlainEnd(*start) || first.empty() || !filter.PassesAnySize(first)) [[unlikely]] {
      if (*start == kByteOrderMark.front() || !filter.Passes(Trim(first))) return row;
    }
#pragma GCC unroll 4
    for (size_t field = 0; field < delimiters; ++field) {
      if (text[mark[field]] != delimiter) return row;
    }
    mark += delimiters;
    start = text + *mark++;
    if (*start++ != kEnding) return row;
    if constexpr (kEnding == '\r') {
      if ((*start == '\n') != is_crlf) return row;
      start += is_crlf;
      mark += is_crlf;
    }
  }
  return rows.size;
}

// A loop over a few fields spends more time on its own branches than on the fields, so the usual widths have none.
template <char kEnding>
size_t CountBare(const BareRows& rows, size_t width, char delimiter, const FirstFieldFilter& filter) {
  const auto count = width == 2   ? CountBareOf<kEnding, 2>
                     : width == 3 ? CountBareOf<kEnding, 3>
                     : width == 4 ? CountBareOf<kEnding, 4>
                                  : CountBareOf<kEnding, 0>;
  return count(rows, width, delimiter, filter);
}

}  // namespace

// A row's first field is never empty, so each field has a byte before its end, and a mark at its end.
void BareRows::CutOut(size_t field, std::string_view* cells, size_t stride) const {
  const char* const base = text;  // Local copies can stay in registers.
  const size_t step = marks_per_row;
  const uint32_t* end = marks + field;
  const uint32_t* const last = end + (size - 1) * step;
  for (size_t first = field == 0 ? begin : end[-1] + size_t{1};; cells += stride) {
    const size_t stop = *end;
    *cells = {base + first, stop - first};
    if (!IsPlainEnd(base[first]) || !IsPlainEnd(base[stop - 1])) [[unlikely]]
      *cells = TrimPadded(*cells);
    if (end == last) return;
    end += step;
    first = end[-1] + size_t{1};
  }
}

Splitter::Splitter(std::string_view text, std::string_view delimiter, bool is_last)
    : text_(text),
      delimiter_(delimiter),
      is_last_(is_last),
      has_plain_delimiter_(delimiter.size() == 1 && delimiter != " " && delimiter != "\n"),
      marks_(text, delimiter.front()) {}

Splitter::Result Splitter::Next() {
  if (bytes_ == text_.size()) return Result::kEnd;
  line_ = lines_ + 1;
  return has_plain_delimiter_ && SplitPlainRow() ? Result::kRow : SplitAnyRow();
}

BareRows Splitter::NextBareRows(size_t width, size_t most, const FirstFieldFilter& filter) {
  if (!has_plain_delimiter_) return {};
  const std::span<const uint32_t> marks = marks_.Ahead(width + 1);  // The extra mark may be the LF of a CRLF.
  if (marks.size() <= width || !IsLineEnd(text_[marks[width - 1]])) return {};
  const bool is_lf = text_[marks[width - 1]] == '\n';
  const size_t marks_per_row = width + (!is_lf && text_[marks[width - 1] + 1] == '\n' ? 1 : 0);
  BareRows rows = {.text = text_.data(),
                   .begin = bytes_,
                   .marks = marks.data(),
                   .marks_per_row = marks_per_row,
                   .size = std::min(most, (marks.size() - width - 1) / marks_per_row + 1),
                   .first_line = lines_ + 1};
  rows.size = (is_lf ? CountBare<'\n'> : CountBare<'\r'>)(rows, width, delimiter_.front(), filter);
  if (rows.size == 0) return {};
  bytes_ = marks[rows.size * marks_per_row - 1] + size_t{1};
  lines_ += static_cast<int64_t>(rows.size);
  marks_.Drop(rows.size * marks_per_row);
  return rows;
}

// The fast path, for a row with no delimiter, line end or quote inside a quoted field. For any other row it consumes
// nothing and returns false.
inline bool Splitter::SplitPlainRow() {
  const std::string_view text = text_;  // Local copies can stay in registers.
  const char delimiter = delimiter_.front();
  const std::span<std::string_view> fields = fields_;
  const std::span<const uint32_t> marks = marks_.Ahead(3 * fields.size());
  size_t used = 0;
  const auto next_mark = [&] { return used < marks.size() ? marks[used++] : text.size(); };
  size_t begin = bytes_;
  if (text[begin] == kByteOrderMark.front()) return false;
  for (size_t count = 0; count < fields.size();) {
    size_t end = next_mark();
    if (end == text.size()) return false;
    if (text[end] != '"') {
      fields[count++] = Trim({text.data() + begin, end - begin});
    } else {
      const size_t close = next_mark();
      if (end != begin || close + 1 >= text.size() || text[close] != '"' || next_mark() != close + 1) return false;
      fields[count++] = {text.data() + begin + 1, close - begin - 1};
      end = close + 1;
    }
    if (text[end] != delimiter) {
      if (text[end] == '"') return false;
      marks_.Drop(used);
      field_count_ = count;
      EndRow(end, 1);
      return true;
    }
    begin = end + 1;
  }
  return false;
}

Splitter::Result Splitter::SplitAnyRow() {
  using Status = QuotedField::Status;
  Result result = Result::kRow;
  int64_t lines = 1;
  field_count_ = 0;
  size_t begin = bytes_ + (text_.substr(bytes_).starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  while (true) {
    marks_.SkipTo(begin);
    size_t end = marks_.Next();
    QuotedField quoted = {.status = Status::kPlainText};
    if (end < text_.size() && text_[end] == '"' && Trim(text_.substr(begin, end - begin)).empty()) {
      quoted = ReadQuoted(end);
    }
    if (quoted.status == Status::kUnfinished) return Result::kEnd;
    if (quoted.status == Status::kOpen) result = Result::kOpenQuote;
    const bool is_quoted = quoted.status == Status::kClosed;
    if (is_quoted) end = quoted.end;
    while (end < text_.size() && !IsLineEnd(text_[end]) && !text_.substr(end).starts_with(delimiter_)) {
      end = marks_.Next();
    }
    lines += quoted.line_ends;

    const bool ends_row = end == text_.size() || IsLineEnd(text_[end]);
    const std::string_view field = is_quoted ? quoted.text : Trim(text_.substr(begin, end - begin));
    if (field_count_ == kMaxFields) {
      result = Result::kTooWide;
    } else if (delimiter_ != " " || is_quoted || !field.empty() || (ends_row && field_count_ == 0)) {
      if (field_count_ == fields_.size()) fields_.resize(2 * field_count_);
      fields_[field_count_++] = field;
    }
    if (ends_row) {
      marks_.SkipTo(std::min(end + 1, text_.size()));
      EndRow(end, lines);
      return result;
    }
    begin = end + delimiter_.size();
  }
}

inline void Splitter::EndRow(size_t line_end, int64_t lines) {
  bytes_ = std::min(line_end + 1, text_.size());
  lines_ += lines;
  if (bytes_ < text_.size() && text_[line_end] == '\r' && text_[bytes_] == '\n') marks_.SkipTo(++bytes_);
}

Splitter::QuotedField Splitter::ReadQuoted(size_t open) {
  using Status = QuotedField::Status;
  char escape = '"';
  size_t close = FindClosingQuote(open, escape);
  if (close == kNowhere && !is_last_) return {.status = Status::kUnfinished};
  if (FieldEndAfter(close) == kNowhere) {
    const size_t other = FindClosingQuote(open, '\\');
    if (other == kNowhere && !is_last_) return {.status = Status::kUnfinished};
    if (FieldEndAfter(other) == kNowhere) {
      const bool closes_on_its_line = close != kNowhere && CountLineEnds(text_.substr(open, close - open)) == 0;
      return {.status = closes_on_its_line ? Status::kPlainText : Status::kOpen};
    }
    escape = '\\';
    close = other;
  }
  const std::string_view inside = text_.substr(open + 1, close - open - 1);
  return {.status = Status::kClosed,
          .text = inside.find('"') == kNowhere ? inside : unescaped_.emplace_back(Unescaped(inside, escape)),
          .end = FieldEndAfter(close),
          .line_ends = CountLineEnds(inside)};
}

size_t Splitter::FindClosingQuote(size_t open, char escape) const {
  for (size_t quote = text_.find('"', open + 1); quote != kNowhere; quote = text_.find('"', quote + 1)) {
    if (escape == '"') {
      if (quote + 1 == text_.size() || text_[quote + 1] != '"') return quote;
      ++quote;
    } else if (const size_t escapes = quote - 1 - text_.find_last_not_of(escape, quote - 1); escapes % 2 == 0) {
      return quote;
    }
  }
  return kNowhere;
}

// Returns the end of the field whose closing quote is at `close`, or kNowhere if more than padding follows the quote.
size_t Splitter::FieldEndAfter(size_t close) const {
  if (close == kNowhere) return kNowhere;
  for (size_t end = close + 1;; ++end) {
    if (end == text_.size() || IsLineEnd(text_[end]) || text_.substr(end).starts_with(delimiter_)) return end;
    if (text_[end] != ' ' && text_[end] != '\t') return kNowhere;
  }
}

}  // namespace walnut::data
