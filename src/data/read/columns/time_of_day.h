// Logs that give the date in one column and the time of day in another.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "data/read/cells/rows.h"
#include "data/read/cells/table.h"

namespace walnut::data {

// The column with the times of day for these dates, if they have none of their own. It is called `time`, or as the
// dates' column is with "time" for "date". Without a header it comes straight after.
std::optional<size_t> FindTimeOfDay(const Layout& layout, size_t dates);

// Places in a selection.
struct DateAndTime {
  size_t date = 0;
  size_t time_of_day = 0;
  CellType date_type = CellType::kText;
};

// Hands `sink` rows whose date has the time of day written after it, as if the two had shared a cell.
std::unique_ptr<RowSink> JoinDateAndTime(const DateAndTime& places, std::unique_ptr<RowSink> sink);

}  // namespace walnut::data
