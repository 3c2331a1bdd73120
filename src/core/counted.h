// Formats counts for use in messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace walnut {

// Returns the count with thousands separators, such as "1,234,567", in any locale. Requires count >= 0.
inline std::string Count(int64_t count) {
  std::string digits = std::to_string(count);
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(place, 1, ',');
  return digits;
}

// Returns the count and its noun, such as "1 user" or "1,024 users".
inline std::string Counted(int64_t count, std::string_view noun) {
  return Count(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace walnut
