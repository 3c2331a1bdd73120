// Splits delimited text into rows and fields. Written by hand because it is the reader's innermost loop, and because
// no CSV library takes `::`, runs of spaces and a piece that ends within a row.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace walnut::data {

// The places of a text's quotes, line ends and one more byte, found 64 bytes at a time.
class Marks {
 public:
  Marks(std::string_view text, char extra) : text_(text), extra_(extra), bits_(Scan(text, extra)) {}

  // After the last mark, the size of the text.
  size_t Next();

  // Goes on from `place`, which is not before the last mark.
  void SkipTo(size_t place);

 private:
  static constexpr size_t kBlock = 64;

  // A bit for each of the first kBlock bytes.
  static uint64_t Scan(std::string_view text, char extra);

  std::string_view text_;
  char extra_;
  size_t block_ = 0;
  uint64_t bits_;  // Of the marks in the block that are still to come.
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

}  // namespace walnut::data
