#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace walnut {

// Returns a == b. Most ids are short, and a call to memcmp would cost as much as the rest of their lookup.
inline bool SameText(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  if (size < 4 || size > 16) return a == b;
  const auto difference = [&](size_t at) {
    uint32_t left = 0;
    uint32_t right = 0;
    std::memcpy(&left, a.data() + at, sizeof(left));
    std::memcpy(&right, b.data() + at, sizeof(right));
    return left ^ right;
  };
  // Four 32-bit words, which may overlap, cover any size from 4 to 16 without branching on the size.
  const size_t last = size - 4;
  const size_t step = std::min<size_t>(last, 4);
  return (difference(0) | difference(step) | difference(last - step) | difference(last)) == 0;
}

}  // namespace walnut
