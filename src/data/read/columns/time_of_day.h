// Handles logs that give the date in one column and the time of day in another.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "data/read/cells/rows.h"
#include "data/read/cells/table.h"

namespace walnut::data {

// Whether `column` has the times of day for the column `dates`, and those dates have none of their own. It must be
// called `time`, or have the dates' name with "time" in place of "date". Without a header, it must come straight after
// the dates.
bool IsTimeOfDayFor(const Layout& layout, size_t dates, size_t column);

// Returns the first column for which IsTimeOfDayFor holds.
std::optional<size_t> FindTimeOfDay(const Layout& layout, size_t dates);

// The indexes of the two columns in a selection.
struct DateAndTime {
  size_t date = 0;
  size_t time_of_day = 0;
  CellType date_type = CellType::kText;
};

// Returns a sink that appends each row's time of day to its date cell, and passes the rows on to `sink`.
std::unique_ptr<RowSink> JoinDateAndTime(const DateAndTime& places, std::unique_ptr<RowSink> sink);

}  // namespace walnut::data
