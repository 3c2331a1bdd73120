#include "eval/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace walnut::eval {

std::string Percent(double share) {
  if (share > 0 && share < 0.0005) return "under 0.1%";
  const bool is_near_an_end = (share > 0 && share < 0.1) || (share > 0.99 && share < 1);
  return fmt::format("{:.{}f}%", 100 * share, is_near_an_end ? 1 : 0);
}

std::string Duration(double seconds) {
  constexpr std::array<std::pair<std::string_view, double>, 4> kUnits = {
      {{"year", 365 * 86'400}, {"day", 86'400}, {"hour", 3'600}, {"minute", 60}}};
  for (const auto& [unit, length] : kUnits) {
    if (seconds == length) return fmt::format("1 {}", unit);
    if (seconds >= 2 * length) return fmt::format("{:.3g} {}s", seconds / length, unit);
  }
  return fmt::format("{:.3g} second{}", seconds, seconds == 1 ? "" : "s");
}

std::string Spaced(std::string_view key) {
  std::string words(key);
  std::ranges::replace(words, '_', ' ');
  return words;
}

std::string Capitalised(std::string text) {
  if (!text.empty() && text[0] >= 'a' && text[0] <= 'z') text[0] += 'A' - 'a';
  return text;
}

}  // namespace walnut::eval
