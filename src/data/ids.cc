#include "data/ids.h"

#include <algorithm>
#include <charconv>
#include <string>

namespace walnut::data {
namespace {

bool IsInteger(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && std::ranges::all_of(text, [](char c) { return '0' <= c && c <= '9'; });
}

}  // namespace

std::string_view WithoutZeroFraction(std::string_view id) {
  const size_t point = id.find_last_not_of('0');
  if (point == std::string_view::npos || point + 1 == id.size() || id[point] != '.') return id;
  return IsInteger(id.substr(0, point)) ? id.substr(0, point) : id;
}

bool IsWholeNumber(std::string_view id) { return IsInteger(WithoutZeroFraction(id)); }

bool SpellsInteger(std::string_view id) {
  int64_t number = 0;
  std::from_chars(id.data(), id.data() + id.size(), number);
  return std::to_string(number) == id;
}

int32_t FindId(const tables::StringIndex& index, std::string_view id) {
  const int32_t row = index.Find(id);
  return row != tables::StringIndex::kAbsent ? row : index.Find(WithoutZeroFraction(id));
}

}  // namespace walnut::data
