// Small helpers that test and trim the text of a cell. None depends on the locale.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace walnut::data {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

constexpr bool IsDigit(char c) { return '0' <= c && c <= '9'; }
constexpr char ToLower(char c) { return 'A' <= c && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool IsLetter(char c) { return 'a' <= ToLower(c) && ToLower(c) <= 'z'; }

inline bool SameIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, ToLower, ToLower);
}

// TakePrefix and TakeSuffix remove the given text if it is there, and return whether it was.
inline bool TakePrefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

inline bool TakeSuffix(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  if (found) text.remove_suffix(suffix.size());
  return found;
}

// The slow path of Trim.
std::string_view TrimPadded(std::string_view text);

// Whether Trim has nothing to do at an end of a text that is this byte. No byte of a byte order mark is plain.
inline bool IsPlainEnd(char c) { return static_cast<signed char>(c) > ' '; }

// Returns the text without spaces, tabs, no-break spaces and NULs at either end.
inline std::string_view Trim(std::string_view text) {
  return !text.empty() && IsPlainEnd(text.front()) && IsPlainEnd(text.back()) ? text : TrimPadded(text);
}

// Whether the text is how R, SQL, pandas or a spreadsheet writes an absent value.
bool IsWordForMissing(std::string_view text);

inline bool IsMissing(std::string_view cell) {
  return cell.empty() || (!IsDigit(cell.front()) && cell.size() <= 4 && IsWordForMissing(cell));
}

// Appends a value to a cell that holds a list, whose values are separated by `|`.
inline void AppendToList(std::string& list, std::string_view value) {
  if (!list.empty() && !value.empty()) list += '|';
  list += value;
}

bool IsUtf8(std::string_view text);

}  // namespace walnut::data
