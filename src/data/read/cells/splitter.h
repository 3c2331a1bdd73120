// Splits delimited text into rows and fields. Written by hand because it is the reader's innermost loop, and because
// no CSV library takes `::`, runs of spaces and a piece that ends within a row.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/read/cells/marks.h"
#include "data/read/text/text.h"

namespace walnut::data {

// Rows without quotes on consecutive lines, whose fields are cut out only when they are asked for.
struct BareRows {
  const char* text = nullptr;
  size_t begin = 0;                 // The position of the first row in the text.
  const uint32_t* marks = nullptr;  // The positions of the rows' delimiters and line ends.
  size_t marks_per_row = 0;
  size_t size = 0;
  int64_t first_line = 0;

  // Writes one field of each row, trimmed, to cells[0], cells[stride], and so on. There must be at least one row.
  void CutOut(size_t field, std::string_view* cells, size_t stride) const;
};

// A quick test of whether a row might start like a header, from the first letter and the size of its first field.
class FirstFieldFilter {
 public:
  void Add(std::string_view field) { sizes_[Initial(field)] |= SizeBit(field); }
  void AddAnySize(std::string_view field) { sizes_[Initial(field)] = ~uint64_t{0}; }

  // If so, the field is not empty, and is none of those added, in any case.
  bool Passes(std::string_view field) const { return !field.empty() && (sizes_[Initial(field)] & SizeBit(field)) == 0; }

  // Whether the first letter alone lets the field pass. The field must not be empty.
  bool PassesAnySize(std::string_view field) const { return sizes_[Initial(field)] == 0; }

 private:
  static unsigned char Initial(std::string_view text) { return text.front() | ('a' - 'A'); }
  static uint64_t SizeBit(std::string_view text) { return uint64_t{1} << text.size() % 64; }

  std::array<uint64_t, 256> sizes_ = {};  // For each first letter, a bit for each size.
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

  // The fastest path, which most logs take for nearly every row. Consumes up to `most` of the next rows, while they are
  // bare, have `width` fields and one kind of line end, and pass the filter. Other rows are left for Next. The
  // result is valid until the splitter is used again.
  BareRows NextBareRows(size_t width, size_t most, const FirstFieldFilter& filter);

  // The fields of the last row, and the line on which it starts. There is at least one field, and its text stays valid
  // as long as the splitter.
  std::span<const std::string_view> fields() const { return {fields_.data(), field_count_}; }
  int64_t line() const { return line_; }

  // The bytes and the lines that have been consumed so far.
  size_t bytes() const { return bytes_; }
  int64_t lines() const { return lines_; }

  // If true, all the rows so far are ASCII. False says nothing.
  bool is_ascii() const { return marks_.is_ascii(); }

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

}  // namespace walnut::data
