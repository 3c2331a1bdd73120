// A file that exceeds one of these limits is refused, so that no input can take unbounded memory. docs/logs.md lists
// them.
#pragma once

#include <cstddef>

namespace walnut::data {

inline constexpr size_t kMaxRowBytes = size_t{16} << 20;
inline constexpr size_t kMaxFields = 16'384;  // As many as a spreadsheet has.
inline constexpr size_t kMaxJsonDepth = 64;
inline constexpr size_t kMaxIdBytes = 8'192;

}  // namespace walnut::data
