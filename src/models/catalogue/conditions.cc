#include "models/catalogue/conditions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "core/errors.h"
#include "data/event_log.h"
#include "data/read/text/text.h"
#include "models/catalogue/cell_parts.h"

namespace walnut::models {
namespace {

// In the order of Relation's values. The last two stand before the column.
constexpr auto kOperators = std::to_array<std::string_view>({"=", "!=", "<", "<=", ">", ">=", "same:", "other:"});

std::string_view OperatorOf(Relation relation) { return kOperators.at(static_cast<size_t>(relation)); }

// Returns the condition that has its operator at this position of the text, if one starts there.
std::optional<Condition> DividedAt(std::string_view text, size_t position) {
  using enum Relation;
  for (const Relation relation : {kAtMost, kAtLeast, kNotEqual, kLess, kGreater, kEqual}) {
    if (std::string_view value = text.substr(position); data::TakePrefix(value, OperatorOf(relation))) {
      return Condition{std::string(text.substr(0, position)), std::string(value), relation};
    }
  }
  return std::nullopt;
}

// A column's name may have an operator in it, as in "age<18=yes". The longest name that the table has wins.
Condition AsTheTableDividesIt(const Attributes& table, const Condition& condition) {
  if (NamesTheItem(condition)) return condition;
  const std::string text = Spell(condition);
  for (size_t position = std::min(text.find('='), text.size()); position > condition.column.size(); --position) {
    const std::optional<Condition> other = DividedAt(text, position);
    if (other && table.FindColumn(other->column)) return *other;
  }
  if (table.FindColumn(condition.column)) return condition;
  return {std::string(data::Trim(condition.column)), condition.value, condition.relation};
}

// Returns the numbers that a condition's value stands for, or nothing if it is unreadable or ambiguous. A date without
// a time of day stands for the whole day.
std::optional<Interval> IntervalOf(const AttributeType& type, std::string_view value) {
  const auto [first, second] = type.ReadingsOf(value);
  const bool is_date = type.holds() == AttributeType::Holds::kDates;
  const bool is_ambiguous = first && second && first != second && (is_date || type.takes_second_reading());
  const std::optional<double> number = first ? first : second;
  if (!number || is_ambiguous) return std::nullopt;
  const bool is_day = is_date && value.find(':') == std::string_view::npos;
  return Interval{*number, is_day ? *number + (data::kMicrosPerDay - 1) : *number};
}

// A value that some cell has as it is spelled means those cells alone, so that "7" does not find the code "007".
void AddValue(const AttributeIndex& index, std::string_view value, Term& term) {
  const AttributeType& type = index.TypeOf(term.column);
  const std::optional<Interval> interval = IntervalOf(type, value);
  if (interval && type.holds() == AttributeType::Holds::kBooleans) {
    if (interval->low == 0 || interval->low == 1) value = interval->low == 1 ? "true" : "false";
  } else if (interval && (term.is_negated || !index.HasValue(term.column, value))) {
    term.intervals.push_back(*interval);
    return;
  }
  term.values.emplace_back(value);
}

void AddValuesOfItem(const AttributeIndex& index, int32_t item, Term& term) {
  index.TypeOf(term.column).ForEachGroup(index.Cell(item, term.column), [&](std::string_view value) {
    if (!data::IsMissing(value)) AddValue(index, value, term);
  });
}

Error Unreadable(const AttributeType& type, const Condition& condition, std::string_view value) {
  const bool is_twofold = type.is_ordered() && type.ReadingsOf(value).any();
  return InvalidArgument("{} {}: the column {} takes {}", Quoted(Spell(condition)),
                         is_twofold ? "can be read in two ways" : "has the wrong type", Quoted(condition.column),
                         type.Example());
}

// A value of the wrong type would rule out nothing, so that "in_stock!=no" would let every item through.
void RequireExcludableValues(const AttributeIndex& index, const Condition& condition, const Term& term) {
  const AttributeType& type = index.TypeOf(term.column);
  if (!type.is_ordered() && type.holds() != AttributeType::Holds::kBooleans) return;
  for (const std::string& value : term.values) {
    const bool is_boolean = type.holds() == AttributeType::Holds::kBooleans && type.Fits(value);
    if (!is_boolean && !data::IsMissing(value) && !index.HasValue(term.column, value)) {
      throw Unreadable(type, condition, value);
    }
  }
}

Interval Compared(const AttributeType& type, const Condition& condition) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (type.holds() == AttributeType::Holds::kNothing) return {kInfinity, kInfinity};
  if (!type.is_ordered()) {
    throw InvalidArgument("{} needs numbers or dates, and the column {} holds {}", Quoted(Spell(condition)),
                          Quoted(condition.column), type.Describe());
  }
  const std::optional<Interval> value = IntervalOf(type, condition.value);
  if (!value) throw Unreadable(type, condition, condition.value);
  switch (condition.relation) {
    case Relation::kLess:
      return {-kInfinity, std::nextafter(value->low, -kInfinity)};
    case Relation::kAtMost:
      return {-kInfinity, value->high};
    case Relation::kGreater:
      return {std::nextafter(value->high, kInfinity), kInfinity};
    default:
      return {value->low, kInfinity};
  }
}

template <typename T>
void SortDistinct(std::vector<T>& elements) {
  std::sort(elements.begin(), elements.end());
  elements.erase(std::unique(elements.begin(), elements.end()), elements.end());
}

}  // namespace

std::optional<Condition> ReadCondition(std::string_view text) {
  for (size_t position = 0; position < text.size(); ++position) {
    std::optional<Condition> condition = DividedAt(text, position);
    if (condition && position > 0) return condition;
    if (text[position] == '=') return std::nullopt;
  }
  for (const Relation relation : {Relation::kSameAsItem, Relation::kOtherThanItem}) {
    if (data::TakePrefix(text, OperatorOf(relation)))
      return Condition{.column = std::string(text), .relation = relation};
  }
  return std::nullopt;
}

std::string Spell(const Condition& condition) {
  if (NamesTheItem(condition)) return fmt::format("{}{}", OperatorOf(condition.relation), condition.column);
  return fmt::format("{}{}{}", condition.column, OperatorOf(condition.relation), condition.value);
}

Term TermOf(const AttributeIndex& index, const Condition& given, std::optional<std::span<const int32_t>> subjects) {
  const Condition condition = AsTheTableDividesIt(index.table(), given);
  const Relation relation = condition.relation;
  Term term = {.column = index.table().Column(condition.column),
               .is_negated = relation == Relation::kNotEqual || relation == Relation::kOtherThanItem};
  if (NamesTheItem(condition)) {
    if (!subjects) {
      throw InvalidArgument("{} compares with the item that is asked about, so only similar and together take it",
                            Quoted(Spell(condition)));
    }
    for (const int32_t item : *subjects) AddValuesOfItem(index, item, term);
  } else if (relation == Relation::kEqual || relation == Relation::kNotEqual) {
    ForEachPart(condition.value, "|", [&](std::string_view value) { AddValue(index, value, term); });
    if (term.is_negated) RequireExcludableValues(index, condition, term);
  } else {
    term.intervals = {Compared(index.TypeOf(term.column), condition)};
  }
  SortDistinct(term.values);
  SortDistinct(term.intervals);
  return term;
}

std::vector<std::string> UnknownExclusions(const AttributeIndex& index, const Term& term) {
  std::vector<std::string> unknown;
  if (!term.is_negated || index.TypeOf(term.column).holds() != AttributeType::Holds::kText) return unknown;
  for (const std::string& value : term.values) {
    if (data::IsMissing(value) || index.HasValue(term.column, value)) continue;
    unknown.push_back(Spell({std::string(index.table().columns.Key(term.column)), value}));
  }
  return unknown;
}

}  // namespace walnut::models
