#include "data/read/splitter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "data/read/limits.h"
#include "data/read/text.h"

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

}  // namespace

// Every CPU's baseline has 16-byte comparisons, and wider ones would gain nothing: the time goes to the fields.
uint64_t Marks::Scan(std::string_view text, char extra) {
  using Bytes = char __attribute__((vector_size(16)));
  std::array<Bytes, kBlock / sizeof(Bytes)> block = {};
  if (text.size() >= kBlock) {
    std::memcpy(block.data(), text.data(), kBlock);
  } else {
    text.copy(reinterpret_cast<char*>(block.data()), kBlock);
  }
  const auto to_bits = [](uint64_t flags) { return (flags & 0x8040201008040201) * 0x0101010101010101 >> 56; };
  uint64_t bits = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < block.size(); ++i) {
    const auto flags = std::bit_cast<std::array<uint64_t, 2>>((block[i] == extra) | (block[i] == '"') |
                                                              (block[i] == '\n') | (block[i] == '\r'));
    bits |= (to_bits(flags[0]) | to_bits(flags[1]) << 8) << (i * sizeof(Bytes));
  }
  return bits;
}

inline size_t Marks::Next() {
  while (bits_ == 0) {
    if (block_ + kBlock >= text_.size()) return text_.size();
    block_ += kBlock;
    bits_ = Scan(text_.substr(block_), extra_);
  }
  const size_t place = block_ + std::countr_zero(bits_);
  bits_ &= bits_ - 1;
  return place;
}

inline void Marks::SkipTo(size_t place) {
  if (place - block_ < kBlock) {
    bits_ &= ~uint64_t{0} << (place - block_);
  } else {
    block_ = place;
    bits_ = Scan(text_.substr(place), extra_);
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

// The short way, for a row whose quotes, if any, hold no mark. For any other it returns false, having consumed nothing.
inline bool Splitter::SplitPlainRow() {
  const std::string_view text = text_;  // Copies, which can stay in registers.
  const char delimiter = delimiter_.front();
  const std::span<std::string_view> fields = fields_;
  Marks marks = marks_;
  size_t begin = bytes_;
  if (text[begin] == kByteOrderMark.front()) return false;
  for (size_t count = 0; count < fields.size();) {
    size_t end = marks.Next();
    if (end == text.size()) return false;
    if (text[end] != '"') {
      fields[count++] = Trim({text.data() + begin, end - begin});
    } else {
      const size_t close = marks.Next();
      if (end != begin || close + 1 >= text.size() || text[close] != '"' || marks.Next() != close + 1) return false;
      fields[count++] = {text.data() + begin + 1, close - begin - 1};
      end = close + 1;
    }
    if (text[end] != delimiter) {
      if (text[end] == '"') return false;
      marks_ = marks;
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

// Nowhere, if more than padding follows the closing quote.
size_t Splitter::FieldEndAfter(size_t close) const {
  if (close == kNowhere) return kNowhere;
  for (size_t end = close + 1;; ++end) {
    if (end == text_.size() || IsLineEnd(text_[end]) || text_.substr(end).starts_with(delimiter_)) return end;
    if (text_[end] != ' ' && text_[end] != '\t') return kNowhere;
  }
}

}  // namespace walnut::data
