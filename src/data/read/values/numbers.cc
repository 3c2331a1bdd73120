#include "data/read/values/numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "data/read/text/text.h"

namespace walnut::data {
namespace {

std::optional<double> ParsePlain(std::string_view text) {
  double number = 0;
  const auto [end, error] = fast_float::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, IsDigit));
  text.remove_prefix(digits.size());
  return digits;
}

bool TakeGroupMark(std::string_view& text, char decimal_mark) {
  return TakePrefix(text, decimal_mark == '.' ? "," : ".") || TakePrefix(text, " ") || TakePrefix(text, "'") ||
         TakePrefix(text, kNoBreakSpace) || TakePrefix(text, "\u202F") || TakePrefix(text, "\u2019");
}

// Parses a number whose digits may be grouped. Groups have three digits, but the first may be shorter, and those in the
// middle may have two, as in India's 12,34,567.
std::optional<double> ParseUnsigned(std::string_view text, char decimal_mark) {
  std::string_view group = TakeDigits(text);
  std::string plain(group);
  if (!group.empty() && group.size() <= 3 && group.front() != '0' && TakeGroupMark(text, decimal_mark)) {
    do {
      group = TakeDigits(text);
      plain += group;
    } while ((group.size() == 2 || group.size() == 3) && TakeGroupMark(text, decimal_mark));
    if (group.size() != 3) return std::nullopt;
  }
  if (text.starts_with(decimal_mark)) {
    plain += '.';
    text.remove_prefix(1);
  } else if (plain.empty() || text.starts_with('.')) {
    return std::nullopt;
  }
  return ParsePlain(plain.append(text));
}

void TakeCurrency(std::string_view& text) {
  for (const std::string_view symbol : {"$", "€", "£", "¥", "₹"}) {
    if (TakePrefix(text, symbol) || TakeSuffix(text, symbol)) text = Trim(text);
  }
}

// Returns whether the sign was a minus.
bool TakeSign(std::string_view& text) {
  if (text.ends_with(')') && TakePrefix(text, "(")) return TakeSuffix(text, ")");
  return !TakePrefix(text, "+") && (TakePrefix(text, "-") || TakePrefix(text, "\u2212") || TakeSuffix(text, "-"));
}

}  // namespace

Readings<double> ParseNumber(std::string_view cell) {
  if (const std::optional<double> plain = ParsePlain(cell)) {
    const auto point = std::ranges::find(cell, '.');
    if (point == cell.end()) return {plain, plain};
    if (cell.end() - point != 4) return {plain, std::nullopt};  // Only 1.234 could be a group of thousands.
  }
  cell = Trim(cell);
  if (SameIgnoringCase(cell, "true")) return {1, 1};
  if (SameIgnoringCase(cell, "false")) return {0, 0};
  TakeCurrency(cell);
  const double sign = TakeSign(cell) ? -1 : 1;
  TakeCurrency(cell);
  const auto parse = [&](char decimal_mark) {
    const std::optional<double> size = ParseUnsigned(cell, decimal_mark);
    return size ? std::optional(sign * *size) : std::nullopt;
  };
  return {parse('.'), parse(',')};
}

}  // namespace walnut::data
