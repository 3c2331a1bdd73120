// Dates that are written out, with or without a time of day. Times are microseconds since 1970, UTC.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "data/read/readings.h"

namespace walnut::data {

// The time that the cell is if 01/02 is day-first (first), and if it is month-first (second). One without a zone is
// taken as UTC.
Readings<int64_t> ParseDate(std::string_view cell);

inline bool IsDate(std::string_view cell) { return ParseDate(cell).any(); }

// For YYYYMMDD, which hhmm or hhmmss may follow.
std::optional<int64_t> ParseDigitDate(std::string_view cell);

// Such as "2024-01-31 08:26:00". Midnight is left out.
std::string FormatTime(int64_t time);

}  // namespace walnut::data
