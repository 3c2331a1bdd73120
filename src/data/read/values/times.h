// Parses the cells of a time column, which are dates or plain numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/read/values/numbers.h"
#include "data/read/values/readings.h"
#include "walnut/log.h"

namespace walnut::data {

// Whether the cell is a number that, as seconds to nanoseconds since 1970, falls in the years 1990 to 2100.
bool IsLikelyEpoch(std::string_view cell);

class TimeParser {
 public:
  // With TimeUnit::kAuto, the unit is guessed from `sample`, the column's first cells.
  TimeParser(TimeUnit unit, DateOrder order, std::span<const std::string> sample);

  // Returns microseconds since 1970, with two readings as ParseDate does. If the unit was guessed, a number that is
  // clearly in another unit has no reading.
  Readings<int64_t> Parse(std::string_view cell) const;

  // The fast path, for plain digits in the usual range. If it returns false, call Parse.
  bool ParseUsual(std::string_view cell, int64_t& time) const { return FromUsual(ParseDigits(cell), time); }

  // The same for a cell that is an integer already.
  bool FromUsual(int64_t count, int64_t& time) const {
    if (count < usual_.min || count > usual_.max) return false;
    time = count * usual_.micros;
    return true;
  }

  // Returns the unit in words, such as "milliseconds since 1970".
  std::string_view unit_name() const;
  TimeUnit unit() const { return unit_; }

 private:
  struct Range {
    int64_t min = 1;
    int64_t max = 0;
    int64_t micros = 0;  // The microseconds in one unit.
  };

  std::optional<int64_t> FromCount(int64_t whole, double fraction) const;

  TimeUnit unit_;
  bool is_guess_;
  bool is_year_first_;
  Range usual_;
};

}  // namespace walnut::data
