// A file that exceeds one of these limits is refused, so that no input can take unbounded memory. docs/logs.md lists
// them.
#pragma once

#include <cstddef>

namespace walnut::data {

inline constexpr size_t kMaxRowBytes = size_t{16} << 20;
inline constexpr size_t kMaxFields = 16'384;  // As many as a spreadsheet has.
inline constexpr size_t kMaxJsonDepth = 64;
inline constexpr size_t kMaxIdBytes = 8'192;

// Every column of an item file has a cell for every item, so only this many of the keys that first appear after the
// sample become columns. The others are named in a note.
inline constexpr size_t kMaxLateKeys = 64;

}  // namespace walnut::data
