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

// Whether the id is exactly how some int64 is printed.
bool SpellsInteger(std::string_view id) {
  int64_t number = 0;
  std::from_chars(id.data(), id.data() + id.size(), number);
  return std::to_string(number) == id;
}

}  // namespace

std::string_view WithoutZeroFraction(std::string_view id) {
  const size_t point = id.find_last_not_of('0');
  if (point == std::string_view::npos || point + 1 == id.size() || id[point] != '.') return id;
  return IsInteger(id.substr(0, point)) ? id.substr(0, point) : id;
}

bool IsWholeNumber(std::string_view id) { return IsInteger(WithoutZeroFraction(id)); }

int32_t FindId(const tables::StringIndex& index, std::string_view id) {
  const int32_t row = index.Find(id);
  return row != tables::StringIndex::kAbsent ? row : index.Find(WithoutZeroFraction(id));
}

int32_t GrowingIds::RowOf(std::string_view id, IdType given_as) {
  if (const int32_t row = FindId(index_, id); row != tables::StringIndex::kAbsent) return row;
  if (given_as == IdType::kText && !SpellsInteger(id)) type_ = IdType::kText;
  return index_.Add(id);
}

}  // namespace walnut::data
