// Formats numbers and names for use in sentences.
#pragma once

#include <string>
#include <string_view>

namespace walnut::eval {

std::string Percent(double share);         // "40%", "3.5%"
std::string Duration(double seconds);      // "14 days"
std::string Spaced(std::string_view key);  // "buy again" for "buy_again"
std::string Capitalised(std::string text);

}  // namespace walnut::eval
