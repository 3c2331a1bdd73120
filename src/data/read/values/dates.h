// Parses and formats written dates, with or without a time of day. Times are microseconds since 1970, UTC.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/peers.h"
#include "data/read/values/readings.h"

namespace walnut::data {

// Parses a date. The first reading takes 01/02 as day-first, and the second as month-first. A date without a zone is in
// UTC. With `is_year_first`, 24-01-31 is in 2024, and the two readings are the same.
Readings<int64_t> ParseDate(std::string_view cell, bool is_year_first = false);

inline bool IsDate(std::string_view cell) { return ParseDate(cell).any(); }

// Whether the cell is a date such as 24-01-31, whose first number could be a year without its century.
bool CouldStartWithYear(std::string_view cell);

// Takes the times that resulted from reading such dates as day-first, and returns whether the dates might really be
// year-first. They are not if there are more distinct days than years, or if some two-digit year could not be a day of
// the month. They might be if every year is 01. Each peer passes its own share of the times.
bool MightBeYearFirst(std::span<const int64_t> times, const Peers& peers);

// Parses YYYYMMDD, optionally followed by hhmm or hhmmss.
std::optional<int64_t> ParseDigitDate(std::string_view cell);

// Formats a time as "2024-01-31 08:26:00". The time of day is left out at midnight.
std::string FormatTime(int64_t time);

}  // namespace walnut::data
