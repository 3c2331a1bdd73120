#include "models/setting.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/number_text.h"

namespace walnut::models {

std::string Setting::Flag() const {
  std::string flag = "--" + std::string(name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string Setting::Text(double number) const {
  const bool names_a_choice = number >= 0 && number < static_cast<double>(choices.size());
  return names_a_choice ? std::string(choices[static_cast<size_t>(number)]) : fmt::format("{}", number);
}

std::optional<double> Setting::FromText(std::string_view text) const {
  if (type == Type::kInteger) return NumberIn<int>(text);
  if (type != Type::kChoice) return NumberIn<double>(text);
  const auto choice = std::ranges::find(choices, text);
  if (choice == choices.end()) return std::nullopt;
  return static_cast<double>(choice - choices.begin());
}

bool Setting::Accepts(double number) const {
  return least <= number && number <= most && (type != Type::kPositiveNumber || number > 0);
}

}  // namespace walnut::models
