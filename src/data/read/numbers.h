// Numbers as programs, spreadsheets and accountants write them.
#pragma once

#include <string_view>

#include "data/read/readings.h"

namespace walnut::data {

// The finite number that the cell is with a decimal point (first), and with a decimal comma (second).
Readings<double> ParseNumber(std::string_view cell);

inline bool IsNumber(std::string_view cell) { return ParseNumber(cell).any(); }

}  // namespace walnut::data
