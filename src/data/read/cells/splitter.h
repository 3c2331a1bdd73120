// Splits delimited text into rows and fields. Written by hand because it is the reader's innermost loop, and because
// no CSV library takes `::`, runs of spaces and a piece that ends within a row.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/read/cells/marks.h"
#include "data/read/text/text.h"

namespace walnut::data {

// A row without quotes, whose fields are cut out only when they are asked for.
class BareRow {
 public:
  BareRow(const char* text, size_t begin, const uint32_t* ends) : text_(text), begin_(begin), ends_(ends) {}

  std::string_view operator[](size_t field) const {
    const size_t begin = field == 0 ? begin_ : ends_[field - 1] + 1;
    return Trim({text_ + begin, ends_[field] - begin});
  }

 private:
  const char* text_;
  size_t begin_;
  const uint32_t* ends_;
};

// Rows end with LF, CRLF or CR. A field is without its padding, or if it is in quotes, exactly what they hold; a quote
// within it is doubled or follows a backslash. Quotes that do not enclose a whole field are part of it.
class Splitter {
 public:
  enum class Result {
    kRow,
    kOpenQuote,  // The line opens a quote that nothing closes. The next row starts on the next line.
    kTooWide,
    kEnd,  // No whole row is left.
  };

  // The delimiter " " stands for a run of spaces, and "\n" for none. Unless `is_last`, the text ends with a line end.
  Splitter(std::string_view text, std::string_view delimiter, bool is_last);

  Result Next();

  // The shortest way, which most logs take throughout. Calls `take(row, line)` for as long as the next row is a BareRow
  // of `width` fields and the call returns true. A row that it declines is left for Next.
  template <typename Take>
  void TakeBareRows(size_t width, const Take& take);

  // Of the last row: at least one field, whose text lasts as long as the splitter, and the line on which it starts.
  std::span<const std::string_view> fields() const { return {fields_.data(), field_count_}; }
  int64_t line() const { return line_; }

  // The extent of the rows so far.
  size_t bytes() const { return bytes_; }
  int64_t lines() const { return lines_; }

 private:
  struct QuotedField {
    enum class Status { kClosed, kPlainText, kOpen, kUnfinished } status;
    std::string_view text;
    size_t end = 0;  // Of the field with its quotes and padding.
    int64_t line_ends = 0;
  };

  bool SplitPlainRow();
  Result SplitAnyRow();
  void EndRow(size_t line_end, int64_t lines);
  QuotedField ReadQuoted(size_t open);
  size_t FindClosingQuote(size_t open, char escape) const;
  size_t FieldEndAfter(size_t close) const;

  std::string_view text_;
  std::string_view delimiter_;
  bool is_last_;
  bool has_plain_delimiter_;
  Marks marks_;
  std::vector<std::string_view> fields_ = std::vector<std::string_view>(8);
  size_t field_count_ = 0;
  std::deque<std::string> unescaped_;
  int64_t line_ = 0;
  size_t bytes_ = 0;
  int64_t lines_ = 0;
};

template <typename Take>
void Splitter::TakeBareRows(size_t width, const Take& take) {
  if (!has_plain_delimiter_) return;
  const char* const text = text_.data();  // Copies, which can stay in registers.
  const char delimiter = delimiter_.front();
  while (true) {
    const std::span<const uint32_t> marks = marks_.Ahead(width + 1);  // One more, which may be the LF of a CRLF.
    if (marks.size() <= width || text[bytes_] == kByteOrderMark.front()) return;
    size_t last = 0;
    while (last + 1 < width && text[marks[last]] == delimiter) ++last;
    const char ending = text[marks[last]];
    if (last + 1 < width || (ending != '\n' && ending != '\r')) return;
    if (!take(BareRow(text, bytes_, marks.data()), lines_ + 1)) return;
    if (ending == '\r' && text[marks[last] + 1] == '\n') ++last;
    bytes_ = marks[last] + 1;
    ++lines_;
    marks_.Drop(last + 1);
  }
}

}  // namespace walnut::data
