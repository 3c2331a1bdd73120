#include "models/catalogue/attribute_type.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <unordered_set>
#include <vector>

#include "core/errors.h"
#include "data/read/text/text.h"
#include "data/read/values/dates.h"
#include "data/read/values/numbers.h"
#include "models/catalogue/cell_parts.h"

namespace walnut::models {
namespace {

bool IsBoolean(std::string_view cell) {
  return data::SameIgnoringCase(cell, "true") || data::SameIgnoringCase(cell, "false");
}

// Commas divide lists such as "calm, late" if most of the later parts also start a cell. In "Acme, Inc." and in
// "Doe, John" they belong to a name.
bool AreCommaLists(std::span<const std::string_view> cells) {
  std::unordered_set<std::string_view> later_parts;
  for (const std::string_view cell : cells) {
    if (const size_t comma = cell.find_first_of(AttributeType::kCommas); comma != std::string_view::npos) {
      ForEachPart(cell.substr(comma + 1), AttributeType::kCommas,
                  [&](std::string_view part) { later_parts.insert(part); });
    }
  }
  const size_t count = later_parts.size();
  for (size_t i = 0; i < cells.size() && !later_parts.empty(); ++i) {
    later_parts.erase(Trimmed(cells[i].substr(0, cells[i].find_first_of(AttributeType::kCommas)), kAroundValue));
  }
  return 2 * later_parts.size() < count;
}

}  // namespace

AttributeType AttributeType::Of(std::span<const std::string_view> cells) {
  std::vector<std::string_view> filled;
  std::ranges::transform(cells, std::back_inserter(filled), data::Trim);
  std::erase_if(filled, data::IsMissing);
  if (filled.empty()) return AttributeType(Holds::kNothing);

  AttributeType text(Holds::kText);
  std::string_view odd_one = filled.front();
  for (const Holds holds : {Holds::kBooleans, Holds::kNumbers, Holds::kDates}) {
    AttributeType type(holds);
    if (!type.Fits(filled.front())) continue;
    if (const auto odd = std::ranges::find_if(filled, [&](std::string_view cell) { return !type.Fits(cell); });
        odd != filled.end()) {
      odd_one = *odd;
      continue;
    }
    std::string_view twofold;
    for (const std::string_view cell : filled) {
      const auto [first, second] = type.ReadingsOf(cell);
      type.needs_first_reading_ |= !second;
      type.takes_second_reading_ |= !first;
      if (first && second && first != second) twofold = cell;
    }
    // Programs write a decimal point, so one proves nothing about the cells that people wrote. Dates have no such
    // default.
    if (holds != Holds::kDates || twofold.empty() || type.needs_first_reading_ != type.takes_second_reading_)
      return type;
    text.why_text_ = fmt::format("dates that may be day-first or month-first, such as {}", Quoted(twofold));
    return text;
  }
  text.why_text_ = fmt::format("text, such as {}", Quoted(odd_one));
  text.has_comma_lists_ = AreCommaLists(filled);
  return text;
}

std::string AttributeType::Describe() const {
  constexpr auto kNames = std::to_array<std::string_view>({"nothing", "true or false", "numbers", "dates"});
  return holds_ == Holds::kText ? why_text_ : std::string(kNames.at(static_cast<size_t>(holds_)));
}

std::string_view AttributeType::Example() const {
  if (holds_ == Holds::kBooleans) return "true or false";
  return holds_ == Holds::kDates ? "a date such as 2024-01-31" : "a number such as 1250 or 1.25";
}

data::Readings<double> AttributeType::ReadingsOf(std::string_view text) const {
  text = data::Trim(text);
  if (holds_ == Holds::kNumbers || holds_ == Holds::kBooleans) return data::ParseNumber(text);
  if (holds_ != Holds::kDates) return {};
  const auto [day_first, month_first] = data::ParseDate(text);
  return {day_first, month_first};
}

std::optional<double> AttributeType::NumberIn(std::string_view cell) const {
  const auto [first, second] = ReadingsOf(cell);
  return second && (takes_second_reading_ || !first) ? second : first;
}

bool AttributeType::Fits(std::string_view cell) const {
  cell = data::Trim(cell);
  if (holds_ == Holds::kNothing || holds_ == Holds::kText || data::IsMissing(cell)) return true;
  return IsBoolean(cell) ? holds_ == Holds::kBooleans : is_ordered() && ReadingsOf(cell).any();
}

bool AttributeType::IsSpelledAlike(std::string_view cell) const {
  const auto [first, second] = ReadingsOf(cell);
  if (!is_ordered() || first == second) return true;
  if (holds_ == Holds::kNumbers) return first || takes_second_reading_;
  if (first && second) return needs_first_reading_ != takes_second_reading_;
  return first ? !takes_second_reading_ : !needs_first_reading_;
}

// Where bars divide a cell, its commas belong to the parts, and the whole is not a value, since a condition is divided
// at its bars too.
void AttributeType::ForEachValue(std::string_view cell, FunctionRef<void(std::string_view)> visit) const {
  if (cell.find('|') != std::string_view::npos || cell.find_first_of(kCommas) == std::string_view::npos) {
    return ForEachGroup(cell, visit);
  }
  visit(Trimmed(cell, kAroundValue));
  ForEachPart(cell, kCommas, visit);
  if (!IsCommaList(cell)) visit(kUndividedAtCommas);
}

void AttributeType::ForEachGroup(std::string_view cell, FunctionRef<void(std::string_view)> visit) const {
  if (holds_ == Holds::kBooleans && IsBoolean(data::Trim(cell))) return visit(NumberIn(cell) == 1 ? "true" : "false");
  ForEachPart(cell, cell.find('|') == std::string_view::npos && IsCommaList(cell) ? kCommas : "|", visit);
}

bool AttributeType::IsCommaList(std::string_view cell) const {
  return has_comma_lists_ || data::Trim(cell).starts_with('[');
}

}  // namespace walnut::models
