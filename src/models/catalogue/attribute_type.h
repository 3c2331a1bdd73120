// What the cells of one column hold, and how they are read. Cells are stored as text, so the type is inferred.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/function_ref.h"
#include "data/read/values/readings.h"

namespace walnut::models {

class AttributeType {
 public:
  // A column has a type other than kText only if every cell that is not missing has it.
  enum class Holds { kNothing, kBooleans, kNumbers, kDates, kText };

  static constexpr std::string_view kCommas = ",;";

  // A cell has this value too if its commas divide its values, and not its groups. No condition can name it.
  static constexpr std::string_view kUndividedAtCommas = "|";

  static AttributeType Of(std::span<const std::string_view> cells);

  Holds holds() const { return holds_; }
  bool is_ordered() const { return holds_ == Holds::kNumbers || holds_ == Holds::kDates; }

  // Whether the column's numbers have a decimal comma, or its dates the month first.
  bool takes_second_reading() const { return takes_second_reading_; }

  // Returns a phrase for an error, such as "numbers" or "text, such as 'on request'".
  std::string Describe() const;

  // Returns advice for an error, such as "a date such as 2024-01-31". Requires booleans, numbers or dates.
  std::string_view Example() const;

  // Returns what a text of this type may mean: a number, a date in microseconds since 1970, or 0 or 1 for a boolean.
  data::Readings<double> ReadingsOf(std::string_view text) const;

  // Returns the cell's number or date. Where a cell has two readings, the column's other cells have settled which.
  std::optional<double> NumberIn(std::string_view cell) const;

  // Whether the cell is missing, or of this type.
  bool Fits(std::string_view cell) const;

  // Whether a cell that fits is spelled as the column's are. One that is not may be misread, as "01/02/2024" among
  // dates such as "2024-01-31", or change how the others are read, as "4,50" beside "1.250".
  bool IsSpelledAlike(std::string_view cell) const;

  // Visits the values by which a condition finds the cell: its parts, and the whole. A value may come twice.
  void ForEachValue(std::string_view cell, FunctionRef<void(std::string_view)> visit) const;

  // Visits the values that put the item in a group with others, for caps and for same:COLUMN. Commas divide the cell
  // only if it is a list.
  void ForEachGroup(std::string_view cell, FunctionRef<void(std::string_view)> visit) const;

 private:
  explicit AttributeType(Holds holds) : holds_(holds) {}

  bool IsCommaList(std::string_view cell) const;

  Holds holds_;
  bool needs_first_reading_ = false;   // Some cell has no second reading.
  bool takes_second_reading_ = false;  // Some cell has no first reading.
  bool has_comma_lists_ = false;
  std::string why_text_;  // Why the cells are not numbers or dates.
};

}  // namespace walnut::models
