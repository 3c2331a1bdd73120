#include "data/read/cells/arrow_cells.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#include "core/errors.h"
#include "data/event_log.h"
#include "data/read/text/text.h"
#include "data/read/values/dates.h"
#include "data/read/values/numbers.h"

namespace walnut::data {
namespace {

// Copies an element out with memcpy, because Arrow recommends aligned buffers but does not guarantee them.
template <typename T>
T Element(const ArrowArray& array, int64_t index) {
  T element;
  std::memcpy(&element, static_cast<const char*>(array.buffers[1]) + index * sizeof(T), sizeof(T));
  return element;
}

bool Bit(const void* bits, int64_t index) {
  return (static_cast<const uint8_t*>(bits)[index / 8] >> index % 8 & 1) != 0;
}

// Calls `make` with a value of the integer type that the format names.
template <typename Make>
ArrowCells WithInteger(std::string_view format, Make make) {
  if (format == "c") return make(int8_t{});
  if (format == "C") return make(uint8_t{});
  if (format == "s") return make(int16_t{});
  if (format == "S") return make(uint16_t{});
  if (format == "i") return make(int32_t{});
  if (format == "I") return make(uint32_t{});
  if (format == "l") return make(int64_t{});
  if (format == "L") return make(uint64_t{});
  return {};
}

// Reads a 128-bit integer. Arrow has no such type, so Polars uses format strings of its own.
template <typename T>
std::string_view WideInteger(const ArrowArray& array, int64_t index, RowWriter& writer) {
  return writer.Keep(fmt::format("{}", Element<T>(array, index)));
}

template <typename T>
ArrowCells Numbers(T) {
  using Wide =
      std::conditional_t<std::is_floating_point_v<T>, T, std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;
  return {std::is_integral_v<T> ? CellType::kInteger : CellType::kFloat,
          [](const ArrowArray& array, int64_t index, RowWriter& writer) {
            return writer.Keep(NumberText(Wide{Element<T>(array, index)}).view());
          }};
}

std::string_view HalfFloat(const ArrowArray& array, int64_t index, RowWriter& writer) {
  const auto bits = Element<uint16_t>(array, index);
  const int exponent = bits >> 10 & 0x1F;
  const int fraction = bits & 0x3FF;
  if (exponent == 0x1F) return fraction == 0 ? "inf" : "nan";
  const double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400, exponent - 25);
  return writer.Keep(NumberText(bits >> 15 != 0 ? -size : size).view());
}

// Reads decimals, which databases use for sums and for NUMBER ids. The format is d:precision,scale or
// d:precision,scale,bits.
ArrowCells Decimals(std::string_view format) {
  const std::string_view rest = format.substr(format.find(',') + 1);
  const int scale = std::atoi(std::string(rest).c_str());
  if (scale < 0 || (rest.find(',') != std::string_view::npos && !rest.ends_with(",128"))) return {};
  return {CellType::kFloat, [scale](const ArrowArray& array, int64_t index, RowWriter& writer) {
            const auto number = Element<__int128_t>(array, index);
            std::string text = fmt::format("{:0{}}", number, scale + (number < 0 ? 2 : 1));
            if (scale > 0) text.insert(text.size() - scale, 1, '.');
            return writer.Keep(text);
          }};
}

template <typename Offset>
std::string_view String(const ArrowArray& array, int64_t index, RowWriter&) {
  const auto begin = Element<Offset>(array, index);
  return {static_cast<const char*>(array.buffers[2]) + begin,
          static_cast<size_t>(Element<Offset>(array, index + 1) - begin)};
}

std::string_view StringView(const ArrowArray& array, int64_t index, RowWriter&) {
  constexpr int32_t kMaxInline = 12;
  struct View {
    int32_t size, prefix, buffer, offset;
  };
  const auto view = Element<View>(array, index);
  const char* text = view.size <= kMaxInline
                         ? static_cast<const char*>(array.buffers[1]) + index * sizeof(View) + sizeof(view.size)
                         : static_cast<const char*>(array.buffers[2 + view.buffer]) + view.offset;
  return {text, static_cast<size_t>(view.size)};
}

// Reads 16 fixed bytes as a UUID, which is the only use that a log has for fixed-size binary.
std::string_view Uuid(const ArrowArray& array, int64_t index, RowWriter& writer) {
  std::string text = fmt::format("{:02x}", fmt::join(Element<std::array<uint8_t, 16>>(array, index), ""));
  for (const size_t place : {20, 16, 12, 8}) text.insert(place, 1, '-');
  return writer.Keep(text);
}

// Reads timestamps whose unit is `multiplier / divisor` microseconds.
template <typename T>
ArrowCells Times(int64_t multiplier, int64_t divisor, bool is_for_people) {
  return {CellType::kTime, [=](const ArrowArray& array, int64_t index, RowWriter& writer) -> std::string_view {
            const int64_t count = Element<T>(array, index) / divisor;
            if (count < kMinTime / multiplier || count > kMaxTime / multiplier) return "outside the years 1 to 9999";
            if (is_for_people) return writer.Keep(FormatTime(count * multiplier));
            return writer.Keep(NumberText(count * multiplier).view());
          }};
}

// Reads times of day, which count units of 10^-digits seconds since midnight.
template <typename T>
ArrowCells TimesOfDay(int digits) {
  const auto per_second = static_cast<int64_t>(std::pow(10, digits));
  return {CellType::kText, [=](const ArrowArray& array, int64_t index, RowWriter& writer) {
            const int64_t count = Element<T>(array, index);
            const int64_t seconds = count / per_second;
            std::string text = fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
            if (count % per_second != 0) text += fmt::format(".{:0{}}", count % per_second, digits);
            return writer.Keep(text);
          }};
}

ArrowCells Dictionary(std::string_view index_format, ArrowCells values) {
  if (!values.read) return {};
  return WithInteger(index_format, [&]<typename Index>(Index) {
    return ArrowCells{values.type, [values](const ArrowArray& array, int64_t index, RowWriter& writer) {
                        const auto entry = Element<Index>(array, index);
                        if (std::cmp_less(+entry, 0) || std::cmp_greater_equal(+entry, array.dictionary->length)) {
                          throw InvalidArgument("a column of categories has the code {}, which names none", +entry);
                        }
                        return values.Text(*array.dictionary, static_cast<int64_t>(entry), writer);
                      }};
  });
}

template <typename Offset>
ArrowCells Lists(const ArrowCells& values) {
  if (!values.read) return {};
  return {CellType::kOther, [values](const ArrowArray& array, int64_t index, RowWriter& writer) {
            std::string joined;
            for (int64_t i = Element<Offset>(array, index); i < Element<Offset>(array, index + 1); ++i) {
              AppendToList(joined, values.Text(*array.children[0], i, writer));
            }
            return writer.Keep(joined);
          }};
}

}  // namespace

std::string_view ArrowCells::Text(const ArrowArray& array, int64_t row, RowWriter& writer) const {
  const int64_t index = array.offset + row;
  const bool has_nulls = array.null_count != 0 && array.n_buffers > 0 && array.buffers[0] != nullptr;
  return !read || (has_nulls && !Bit(array.buffers[0], index)) ? std::string_view() : read(array, index, writer);
}

ArrowCells CellsOf(const ArrowSchema& schema, bool is_for_people) {
  const std::string_view format = schema.format;
  if (schema.dictionary != nullptr) return Dictionary(format, CellsOf(*schema.dictionary, is_for_people));
  if (format == "u" || format == "z") return {CellType::kText, String<int32_t>};
  if (format == "U" || format == "Z") return {CellType::kText, String<int64_t>};
  if (format == "vu" || format == "vz") return {CellType::kText, StringView};
  if (format == "w:16") return {CellType::kText, Uuid};
  if (format == "_pli128") return {CellType::kInteger, WideInteger<__int128_t>};
  if (format == "_plu128") return {CellType::kInteger, WideInteger<__uint128_t>};
  if (format == "e") return {CellType::kFloat, HalfFloat};
  if (format == "f") return Numbers(float{});
  if (format == "g") return Numbers(double{});
  if (format.starts_with("d:")) return Decimals(format);
  if (format == "tdD") return Times<int32_t>(kMicrosPerDay, 1, is_for_people);
  if (format.starts_with("tss:")) return Times<int64_t>(kMicrosPerSecond, 1, is_for_people);
  if (format.starts_with("tsm:") || format == "tdm") return Times<int64_t>(1000, 1, is_for_people);
  if (format.starts_with("tsu:")) return Times<int64_t>(1, 1, is_for_people);
  if (format.starts_with("tsn:")) return Times<int64_t>(1, 1000, is_for_people);
  if (format == "tts" || format == "ttm") return TimesOfDay<int32_t>(format == "tts" ? 0 : 3);
  if (format == "ttu" || format == "ttn") return TimesOfDay<int64_t>(format == "ttu" ? 6 : 9);
  if (format == "+l") return Lists<int32_t>(CellsOf(*schema.children[0], true));
  if (format == "+L") return Lists<int64_t>(CellsOf(*schema.children[0], true));
  if (format == "n")
    return {CellType::kText, [](const ArrowArray&, int64_t, RowWriter&) { return std::string_view(); }};
  if (format == "b") {
    return {CellType::kText, [](const ArrowArray& array, int64_t index, RowWriter&) -> std::string_view {
              return Bit(array.buffers[1], index) ? "true" : "false";
            }};
  }
  return WithInteger(format, [](auto integer) { return Numbers(integer); });
}

}  // namespace walnut::data
