#include "jobs/cells.h"

#include <fast_float/fast_float.h>
#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace walnut::jobs {
namespace {

// A byte that is not valid UTF-8 gets this code point plus its own value.
constexpr char32_t kStrayByte = 0xDC00;

struct CodeRange {
  char32_t first;
  char32_t last;
};

// Control characters, line separators, marks that change the direction of text, and invalid bytes.
constexpr auto kUnprintable = std::to_array<CodeRange>(
    {{0, 0x1F}, {0x7F, 0x9F}, {0x61C, 0x61C}, {0x200E, 0x200F}, {0x2028, 0x202E}, {0x2066, 0x2069}, {0xDC80, 0xDCFF}});

bool IsUnprintable(char32_t code) {
  return std::ranges::any_of(kUnprintable, [&](CodeRange range) { return range.first <= code && code <= range.last; });
}

struct Character {
  char32_t code;
  std::string_view bytes;
};

// Removes one character from the front of `text`, or one byte if the text does not start with valid UTF-8.
Character TakeCharacter(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t length = utf8proc_iterate(bytes, std::ssize(text), &code);
  const Character character = length > 0 ? Character{static_cast<char32_t>(code), text.substr(0, length)}
                                         : Character{kStrayByte + bytes[0], text.substr(0, 1)};
  text.remove_prefix(character.bytes.size());
  return character;
}

bool IsPlainAscii(char c) { return c >= ' ' && c <= '~'; }

std::string Escaped(std::string_view text, bool keep_line_feeds) {
  if (std::ranges::all_of(text, IsPlainAscii)) return std::string(text);
  std::string out;
  while (!text.empty()) {
    const auto [code, bytes] = TakeCharacter(text);
    if (!IsUnprintable(code) || (keep_line_feeds && code == '\n')) {
      out += bytes;
    } else if (bytes.size() == 1) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    } else {
      out += fmt::format("\\u{:04x}", uint32_t{code});
    }
  }
  return out;
}

// Whether a spreadsheet would take the cell for a formula. A plain number with a sign is not one.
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

}  // namespace

bool AppendCsvCell(std::string_view cell, bool raw, std::string& out) {
  const bool is_guarded = !raw && LooksLikeFormula(cell);
  // A spreadsheet may split at semicolons or tabs. Unless quoted, one would start a new cell that could hold a formula.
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
    if (IsUnprintable(code)) {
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
  while (!text.empty()) width += utf8proc_charwidth(static_cast<utf8proc_int32_t>(TakeCharacter(text).code));
  return width;
}

}  // namespace walnut::jobs
