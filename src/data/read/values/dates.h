// Dates that are written out, with or without a time of day. Times are microseconds since 1970, UTC.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/peers.h"
#include "data/read/values/readings.h"

namespace walnut::data {

// The time that the cell is if 01/02 is day-first (first), and if it is month-first (second). One without a zone is
// taken as UTC. With `is_year_first`, 24-01-31 is in 2024, and the two readings are the same.
Readings<int64_t> ParseDate(std::string_view cell, bool is_year_first = false);

inline bool IsDate(std::string_view cell) { return ParseDate(cell).any(); }

// Whether the cell is a date such as 24-01-31, whose first number could be a year without its century.
bool CouldStartWithYear(std::string_view cell);

// Whether times that were read from such dates as day-first might be year-first. They are not if their days outnumber
// their years, or if one of those years is no day of a month. But they might be if every year is 01. Each peer has
// some of the times.
bool MightBeYearFirst(std::span<const int64_t> times, const Peers& peers);

// For YYYYMMDD, which hhmm or hhmmss may follow.
std::optional<int64_t> ParseDigitDate(std::string_view cell);

// Such as "2024-01-31 08:26:00". Midnight is left out.
std::string FormatTime(int64_t time);

}  // namespace walnut::data
