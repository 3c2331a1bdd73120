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

// Rows end with LF, CRLF or CR. An unquoted field is trimmed, and a quoted field is exactly what its quotes enclose. A
// quote inside quotes is doubled or follows a backslash. Quotes that do not enclose a whole field are ordinary text.
class Splitter {
 public:
  enum class Result {
    kRow,
    kOpenQuote,  // The line opens a quote that nothing closes. The next row starts on the next line.
    kTooWide,
    kEnd,  // No whole row is left.
  };

  // The delimiter " " means a run of spaces, and "\n" means that each line is one field. Unless `is_last` is set, the
  // text must end with a line end.
  Splitter(std::string_view text, std::string_view delimiter, bool is_last);

  Result Next();

  // The fastest path, which most logs take for every row. Calls `take(row, line)` for as long as the next row is a
  // BareRow of `width` fields and the call returns true. A row that `take` declines is left for Next.
  template <typename Take>
  void TakeBareRows(size_t width, const Take& take);

  // The fields of the last row, and the line on which it starts. There is at least one field, and its text stays valid
  // as long as the splitter.
  std::span<const std::string_view> fields() const { return {fields_.data(), field_count_}; }
  int64_t line() const { return line_; }

  // The bytes and the lines that have been consumed so far.
  size_t bytes() const { return bytes_; }
  int64_t lines() const { return lines_; }

 private:
  struct QuotedField {
    enum class Status { kClosed, kPlainText, kOpen, kUnfinished } status;
    std::string_view text;
    size_t end = 0;  // The end of the field, including its quotes and padding.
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
  const char* const text = text_.data();  // Local copies can stay in registers.
  const char delimiter = delimiter_.front();
  while (true) {
    const std::span<const uint32_t> marks = marks_.Ahead(width + 1);  // The extra mark may be the LF of a CRLF.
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
