// Past these a file is refused, so that none can take unbounded memory. docs/logs.md states them.
#pragma once

#include <cstddef>

namespace walnut::data {

inline constexpr size_t kMaxRowBytes = size_t{16} << 20;
inline constexpr size_t kMaxFields = 16'384;  // As many as a spreadsheet has.
inline constexpr size_t kMaxJsonDepth = 64;
inline constexpr size_t kMaxIdBytes = 8'192;

}  // namespace walnut::data
