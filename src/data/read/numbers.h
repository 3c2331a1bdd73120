// Numbers as programs, spreadsheets and accountants write them.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <string_view>

#include "data/read/readings.h"

namespace walnut::data {

// The finite number that the cell is with a decimal point (first), and with a decimal comma (second).
Readings<double> ParseNumber(std::string_view cell);

inline bool IsNumber(std::string_view cell) { return ParseNumber(cell).any(); }

// The shortest text that reads back as the same number. A whole number has all its digits and no fraction, so an id
// is spelled the same as an integer and as a float.
class NumberText {
 public:
  explicit NumberText(std::integral auto number) { Write(number); }

  explicit NumberText(std::floating_point auto number) {
    if (std::abs(number) < 1e18 && number == std::trunc(number)) {
      Write(static_cast<int64_t>(number));
    } else {
      Write(std::isnan(number) ? std::abs(number) : number);
    }
  }

  std::string_view view() const { return {text_.data(), size_}; }

 private:
  void Write(auto number) { size_ = std::to_chars(text_.begin(), text_.end(), number).ptr - text_.begin(); }

  std::array<char, 32> text_;
  size_t size_ = 0;
};

}  // namespace walnut::data
