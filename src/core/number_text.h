#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace walnut {

// Returns the number that the whole text spells, or nothing. It is for text that Walnut wrote, such as a file's
// metadata; data/read has the forms that people write.
template <typename T>
std::optional<T> NumberIn(std::string_view text) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace walnut
