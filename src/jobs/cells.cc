#include "jobs/cells.h"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace walnut::jobs {
namespace {

constexpr char32_t kStrayByte = 0xDC00;  // Plus the byte.

struct Range {
  char32_t first;
  char32_t last;
};

constexpr auto kUnprintable = std::to_array<Range>(
    {{0, 0x1F}, {0x7F, 0x9F}, {0x61C, 0x61C}, {0x200E, 0x200F}, {0x2028, 0x202E}, {0x2066, 0x2069}, {0xDC80, 0xDCFF}});

// wcwidth would answer by the process's locale, which a library must leave alone. These are the large blocks.
constexpr auto kWide = std::to_array<Range>({{0x1100, 0x115F},
                                             {0x2E80, 0xA4CF},
                                             {0xAC00, 0xD7A3},
                                             {0xF900, 0xFAFF},
                                             {0xFF00, 0xFF60},
                                             {0x1F300, 0x1FAFF},
                                             {0x20000, 0x3FFFD}});
constexpr auto kCombining = std::to_array<Range>({{0x300, 0x36F}, {0x200B, 0x200D}, {0xFE00, 0xFE0F}});

template <size_t N>
bool IsIn(const std::array<Range, N>& ranges, char32_t code) {
  return std::ranges::any_of(ranges, [&](Range range) { return range.first <= code && code <= range.last; });
}

struct Character {
  char32_t code;
  std::string_view bytes;
};

// Takes one character off the front of `text`, or one stray byte.
Character TakeCharacter(std::string_view& text) {
  constexpr std::array<char32_t, 5> kLeastOfLength = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t length = std::countl_one(lead);
  Character character = {length == 0 ? lead : kStrayByte + lead, text.substr(0, 1)};
  if (length >= 2 && length <= 4 && length <= text.size()) {
    char32_t code = lead & (0x7F >> length);
    size_t taken = 1;
    while (taken < length && (text[taken] & 0xC0) == 0x80) code = code << 6 | (text[taken++] & 0x3F);
    const bool is_scalar = code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
    if (taken == length && code >= kLeastOfLength[length] && is_scalar) character = {code, text.substr(0, length)};
  }
  text.remove_prefix(character.bytes.size());
  return character;
}

bool IsPlainAscii(char c) { return c >= ' ' && c <= '~'; }

std::string Escaped(std::string_view text, bool keep_line_feeds) {
  if (std::ranges::all_of(text, IsPlainAscii)) return std::string(text);
  std::string out;
  while (!text.empty()) {
    const auto [code, bytes] = TakeCharacter(text);
    if (!IsIn(kUnprintable, code) || (keep_line_feeds && code == '\n')) {
      out += bytes;
    } else if (bytes.size() == 1) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    } else {
      out += fmt::format("\\u{:04x}", uint32_t{code});
    }
  }
  return out;
}

}  // namespace

bool LooksLikeFormula(std::string_view cell) {
  if (cell.empty() || cell[0] > '@') return false;
  if (cell[0] == '\t' || cell[0] == '\r') return true;
  cell.remove_prefix(std::min(cell.find_first_not_of(" \n"), cell.size()));
  if (cell.starts_with('=') || cell.starts_with('@')) return true;
  if (cell.size() < 2 || (cell[0] != '+' && cell[0] != '-')) return false;
  double number = 0;
  const auto [end, error] = fast_float::from_chars(cell.data() + 1, cell.data() + cell.size(), number);
  return error != std::errc() || end != cell.data() + cell.size() || !std::isfinite(number);
}

bool AppendCsvCell(std::string_view cell, bool raw, std::string& out) {
  const bool is_guarded = !raw && LooksLikeFormula(cell);
  // Where a spreadsheet expects semicolons or tabs, an unquoted one would start a cell that has no guard.
  const auto needs_quotes = [](char c) {
    return c == ',' || c == '"' || c == ';' || c == '\t' || c == '\n' || c == '\r';
  };
  const bool is_quoted = std::ranges::any_of(cell, needs_quotes) || cell.starts_with(' ') || cell.ends_with(' ');
  if (is_quoted) out += '"';
  if (is_guarded) out += '\'';
  if (!is_quoted) {
    out += cell;
    return is_guarded;
  }
  for (const char c : cell) out.append(c == '"' ? 2 : 1, c);
  out += '"';
  return is_guarded;
}

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  const auto plain = std::ranges::find_if(text, [](char c) { return !IsPlainAscii(c) || c == '"' || c == '\\'; });
  out.append(text.begin(), plain);
  text.remove_prefix(plain - text.begin());
  while (!text.empty()) {
    const auto [code, bytes] = TakeCharacter(text);
    if (IsIn(kUnprintable, code)) {
      out += fmt::format("\\u{:04x}", uint32_t{code});
      continue;
    }
    if (code == '"' || code == '\\') out += '\\';
    out += bytes;
  }
  out += '"';
}

std::string Printable(std::string_view text) { return Escaped(text, false); }

std::string PrintableLines(std::string_view text) { return Escaped(text, true); }

size_t DisplayWidth(std::string_view text) {
  if (std::ranges::all_of(text, IsPlainAscii)) return text.size();
  size_t width = 0;
  while (!text.empty()) {
    const char32_t code = TakeCharacter(text).code;
    if (!IsIn(kCombining, code)) width += IsIn(kWide, code) ? 2 : 1;
  }
  return width;
}

}  // namespace walnut::jobs
