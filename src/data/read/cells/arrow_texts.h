// Spells Arrow's binary values as a text file would. Each result stays valid until the writer is flushed.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "data/read/cells/rows.h"
#include "data/read/values/numbers.h"

namespace walnut::data {

// Returns the eight digits of a number below 10^8, one in each byte and the first in the lowest. Each step halves all
// groups of digits at once, and divides by multiplying.
inline uint64_t EightDigits(uint64_t number) {
  const uint64_t fours = number / 10'000 | number % 10'000 << 32;
  const uint64_t hundreds = fours * 10'486 >> 20 & 0x0000007F0000007F;
  const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
  const uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
  return tens | (twos - tens * 10) << 8;
}

// Every long id of a Parquet file passes through here, so up to 16 digits are written without a loop.
inline std::string_view IntegerText(std::integral auto number, RowWriter& writer) {
  constexpr uint64_t kHalf = 100'000'000;
  constexpr uint64_t kZeros = 0x3030303030303030;
  const auto size = static_cast<uint64_t>(number);  // A negative number becomes too large.
  if (size >= kHalf * kHalf) return writer.Keep(NumberText(number).view());
  const uint64_t high = size < kHalf ? 0 : EightDigits(size / kHalf);
  const uint64_t low = EightDigits(size % kHalf);
  const std::array<uint64_t, 2> digits = {high | kZeros, low | kZeros};
  char* text = writer.Room(sizeof(digits));
  std::memcpy(text, digits.data(), sizeof(digits));
  const int zeros = high != 0 ? std::countr_zero(high) / 8 : 8 + std::countr_zero(low | uint64_t{1} << 56) / 8;
  return {text + zeros, sizeof(digits) - zeros};
}

// `bytes` is a little-endian integer of 32 to 256 bits in two's complement, which counts units of 10^-scale.
std::string_view DecimalText(std::string_view bytes, int scale, RowWriter& writer);

// Sixteen bytes are a UUID. Any other number of them are text if they are printable, and otherwise hexadecimal.
std::string_view FixedBinaryText(std::string_view bytes, RowWriter& writer);

double HalfToDouble(uint16_t bits);

}  // namespace walnut::data
