// Parses numbers as programs, spreadsheets and accountants write them.
#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "data/read/text/text.h"
#include "data/read/values/readings.h"

namespace walnut::data {

// Parses a finite number. The first reading assumes a decimal point, and the second a decimal comma.
Readings<double> ParseNumber(std::string_view cell);

inline bool IsNumber(std::string_view cell) { return ParseNumber(cell).any(); }

// Returns the value of 1 to 18 digits, or -1 for any other text.
inline int64_t ParseDigits(std::string_view text) {
  static_assert(std::endian::native == std::endian::little);
  if (text.empty() || text.size() > 18) return -1;
  uint64_t number = 0;
  for (; text.size() >= 8; text.remove_prefix(8)) {  // Each multiplication joins neighbouring groups of digits.
    uint64_t word = 0;
    std::memcpy(&word, text.data(), sizeof(word));
    word ^= 0x3030303030303030;
    if (((word | (word + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0) != 0) return -1;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    number = number * 100'000'000 + ((word * 10'000 + (word >> 32)) & 0xFFFFFFFF);
  }
  for (const char c : text) {
    if (!IsDigit(c)) return -1;
    number = number * 10 + (c - '0');
  }
  return static_cast<int64_t>(number);
}

// Writes a number as the shortest text that reads back as the same number. A whole number gets all its digits and no
// fraction, so an id is spelled the same whether it came as an integer or as a float.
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
