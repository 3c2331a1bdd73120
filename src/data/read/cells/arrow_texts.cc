#include "data/read/cells/arrow_texts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <string>

namespace walnut::data {
namespace {

void Negate(std::span<uint32_t> limbs) {
  bool carries = true;
  for (uint32_t& limb : limbs) {
    limb = ~limb + (carries ? 1 : 0);
    carries &= limb == 0;
  }
}

// Divides a number, whose least significant limb is the first, by ten. Returns the remainder.
int TakeLastDigit(std::span<uint32_t> limbs) {
  uint64_t rest = 0;
  for (size_t i = limbs.size(); i-- > 0;) {
    rest = rest << 32 | limbs[i];
    limbs[i] = static_cast<uint32_t>(rest / 10);
    rest %= 10;
  }
  return static_cast<int>(rest);
}

}  // namespace

std::string_view DecimalText(std::string_view bytes, int scale, RowWriter& writer) {
  std::array<uint32_t, 8> storage = {};
  std::memcpy(storage.data(), bytes.data(), bytes.size());
  std::span<uint32_t> limbs(storage.data(), bytes.size() / sizeof(uint32_t));
  const bool is_negative = limbs.back() >> 31 != 0;
  if (is_negative) Negate(limbs);

  std::string reversed;
  const auto has_more = [&] {
    while (!limbs.empty() && limbs.back() == 0) limbs = limbs.first(limbs.size() - 1);
    return !limbs.empty();
  };
  if (scale < 0 && has_more()) reversed.assign(-scale, '0');
  for (int place = 0; has_more() || place <= std::max(scale, 0); ++place) {
    if (place == scale && scale > 0) reversed += '.';
    reversed += static_cast<char>('0' + TakeLastDigit(limbs));
  }
  if (is_negative) reversed += '-';
  std::ranges::reverse(reversed);
  return writer.Keep(reversed);
}

std::string_view FixedBinaryText(std::string_view bytes, RowWriter& writer) {
  const bool is_uuid = bytes.size() == 16;
  if (!is_uuid && std::ranges::all_of(bytes, [](char c) { return ' ' <= c && c <= '~'; })) return bytes;
  const std::span numbers(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  std::string text = fmt::format("{:02x}", fmt::join(numbers, ""));
  if (is_uuid) {
    for (const size_t place : {20, 16, 12, 8}) text.insert(place, 1, '-');
  }
  return writer.Keep(text);
}

double HalfToDouble(uint16_t bits) {
  using Limits = std::numeric_limits<double>;
  const int exponent = bits >> 10 & 0x1F;
  const int fraction = bits & 0x3FF;
  if (exponent == 0x1F) return fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
  const double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

}  // namespace walnut::data
