#include "data/read/cells/arrow_cells.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <string>
#include <type_traits>
#include <utility>

#include "core/errors.h"
#include "data/event_log.h"
#include "data/read/cells/arrow_texts.h"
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

std::string_view ElementBytes(const ArrowArray& array, int64_t index, size_t size) {
  return {static_cast<const char*>(array.buffers[1]) + index * size, size};
}

template <typename T, typename Wide>
void Widen(const ArrowArray& array, int64_t first, std::span<Wide> out) {
  const int64_t start = array.offset + first;
  for (int64_t i = 0; i < std::ssize(out); ++i) out[i] = static_cast<Wide>(+Element<T>(array, start + i));
}

// Makes a column's reader from `text(array, index, writer)`, which spells a cell that is not null. The index includes
// the array's offset. Looping here, and not in the caller, lets the compiler inline `text`.
template <typename Text>
ArrowCells EachCell(CellType type, const Text& text) {
  return {type, [text](const ArrowArray& array, int64_t first, CellColumn out, RowWriter& writer) {
            const int64_t start = array.offset + first;
            const bool has_nulls = MayHaveNulls(array);
            for (int64_t i = 0; i < out.size; ++i) {
              out[i] = has_nulls && IsNull(array, start + i) ? std::string_view() : text(array, start + i, writer);
            }
          }};
}

std::string_view OneCell(const ArrowCells& cells, const ArrowArray& array, int64_t row, RowWriter& writer) {
  std::string_view text;
  cells.read(array, row, {&text}, writer);
  return text;
}

ArrowCells EmptyCells(CellType type) {
  return {type,
          [](const ArrowArray&, int64_t, CellColumn out, RowWriter&) {
            for (int64_t i = 0; i < out.size; ++i) out[i] = {};
          },
          type != CellType::kOther};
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
  return EmptyCells(CellType::kOther);
}

template <typename T>
ArrowCells Integers(T) {
  using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
  ArrowCells cells = EachCell(CellType::kInteger, [](const ArrowArray& array, int64_t index, RowWriter& writer) {
    return IntegerText(Wide{Element<T>(array, index)}, writer);
  });
  cells.read_integers = cells.read_keys = Widen<T, int64_t>;
  cells.read_numbers = Widen<T, double>;
  return cells;
}

// Reads 128-bit integers. Arrow has no such type, so Polars uses format strings of its own.
template <typename T>
ArrowCells WideIntegers() {
  return EachCell(CellType::kInteger, [](const ArrowArray& array, int64_t index, RowWriter& writer) {
    return writer.Keep(fmt::format("{}", Element<T>(array, index)));
  });
}

// Returns whether the array's first numbers include a fraction, which shows that they never were integers.
template <typename T, typename Decode>
bool HasFractions(const ArrowArray& array, Decode decode) {
  constexpr int64_t kLookedAt = 64;
  for (int64_t index = array.offset; index < array.offset + std::min(array.length, kLookedAt); ++index) {
    const auto number = decode(Element<T>(array, index));
    if (!IsNull(array, index) && std::trunc(number) != number && !std::isnan(number)) return true;
  }
  return false;
}

// From 2^precision on, a float stands for several whole numbers, so ids that differed may have become one.
template <typename T, typename Decode = std::identity>
ArrowCells Floats(int precision, CellUse use, Decode decode = {}) {
  const double limit = std::ldexp(1, precision);
  ArrowCells cells = EachCell(CellType::kFloat, [=](const ArrowArray& array, int64_t index, RowWriter& writer) {
    const auto number = decode(Element<T>(array, index));
    if (use == CellUse::kId && std::abs(number) >= limit && !HasFractions<T>(array, decode)) {
      throw InvalidArgument(
          "holds ids as floats, which cannot tell {} from its neighbours. Load the column as integers or text, as "
          "with dtype=\"Int64\" in pandas, where one missing id turns all the others into floats",
          number);
    }
    return writer.Keep(NumberText(number).view());
  });
  if constexpr (std::is_floating_point_v<T>) cells.read_numbers = Widen<T, double>;
  return cells;
}

// Reads decimals, which databases use for sums and for NUMBER ids. The format is d:precision,scale or
// d:precision,scale,bits.
ArrowCells Decimals(std::string_view format) {
  constexpr int kMaxScale = 1000;
  const std::string rest(format.substr(format.find(',') + 1));
  const int scale = std::atoi(rest.c_str());
  const int bits = rest.find(',') == std::string::npos ? 128 : std::atoi(rest.substr(rest.find(',') + 1).c_str());
  if (scale < -kMaxScale || scale > kMaxScale || (bits != 32 && bits != 64 && bits != 128 && bits != 256)) {
    return EmptyCells(CellType::kOther);
  }
  return EachCell(CellType::kFloat, [=](const ArrowArray& array, int64_t index, RowWriter& writer) {
    return DecimalText(ElementBytes(array, index, bits / 8), scale, writer);
  });
}

template <typename Offset>
constexpr auto kStringAt = [](const ArrowArray& array, int64_t index, RowWriter&) {
  const auto begin = Element<Offset>(array, index);
  return std::string_view(static_cast<const char*>(array.buffers[2]) + begin,
                          Element<Offset>(array, index + 1) - begin);
};

ArrowCells StringViews() {
  return EachCell(CellType::kText, [](const ArrowArray& array, int64_t index, RowWriter&) {
    constexpr int32_t kMaxInline = 12;
    struct View {
      int32_t size, prefix, buffer, offset;
    };
    const auto view = Element<View>(array, index);
    const char* text = view.size <= kMaxInline ? ElementBytes(array, index, sizeof(View)).data() + sizeof(view.size)
                                               : static_cast<const char*>(array.buffers[2 + view.buffer]) + view.offset;
    return std::string_view(text, view.size);
  });
}

// The format is w:bytes.
ArrowCells FixedBinaries(std::string_view format) {
  const size_t size = std::stoul(std::string(format.substr(2)));
  return EachCell(CellType::kText, [=](const ArrowArray& array, int64_t index, RowWriter& writer) {
    return FixedBinaryText(ElementBytes(array, index, size), writer);
  });
}

ArrowCells Booleans() {
  return EachCell(CellType::kText, [](const ArrowArray& array, int64_t index, RowWriter&) {
    return std::string_view(ArrowBit(array.buffers[1], index) ? "true" : "false");
  });
}

// Reads timestamps whose unit is `kMultiplier / kDivisor` microseconds.
template <typename T, int64_t kMultiplier, int64_t kDivisor = 1>
ArrowCells Times(CellUse use) {
  static constexpr auto kMicros = [](int64_t count) {  // A time that is out of range stays so, and does not overflow.
    return std::clamp(count / kDivisor, kMinTime / kMultiplier - 1, kMaxTime / kMultiplier + 1) * kMultiplier;
  };
  ArrowCells cells = EachCell(CellType::kTime, [=](const ArrowArray& array, int64_t index, RowWriter& writer) {
    const int64_t time = kMicros(Element<T>(array, index));
    if (time < kMinTime || time > kMaxTime) return std::string_view("outside the years 1 to 9999");
    return use == CellUse::kAttribute ? writer.Keep(FormatTime(time)) : IntegerText(time, writer);
  });
  cells.read_integers = [](const ArrowArray& array, int64_t first, std::span<int64_t> out) {
    Widen<T>(array, first, out);
    std::ranges::transform(out, out.begin(), kMicros);
  };
  return cells;
}

// Reads times of day, which count units of 10^-digits seconds since midnight.
template <typename T>
ArrowCells TimesOfDay(int digits) {
  const auto per_second = static_cast<int64_t>(std::pow(10, digits));
  return EachCell(CellType::kText, [=](const ArrowArray& array, int64_t index, RowWriter& writer) {
    const int64_t count = Element<T>(array, index);
    const int64_t seconds = count / per_second;
    std::string text = fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if (count % per_second != 0) text += fmt::format(".{:0{}}", count % per_second, digits);
    return writer.Keep(text);
  });
}

template <typename Index>
int64_t CategoryCode(const ArrowArray& array, int64_t index) {
  const auto code = Element<Index>(array, index);
  if (std::cmp_less(+code, 0) || std::cmp_greater_equal(+code, array.dictionary->length)) {
    throw InvalidArgument("has categories, and the code {} names none of them", +code);
  }
  return static_cast<int64_t>(code);
}

// The kind of dictionary that a Parquet file gives, which is common enough to have a loop of its own.
ArrowCells StringDictionary() {
  ArrowCells cells = EachCell(CellType::kText, [](const ArrowArray& array, int64_t index, RowWriter& writer) {
    const ArrowArray& strings = *array.dictionary;
    const int64_t entry = strings.offset + CategoryCode<int32_t>(array, index);
    return IsNull(strings, entry) ? std::string_view() : kStringAt<int32_t>(strings, entry, writer);
  });
  cells.read_keys = Widen<int32_t, int64_t>;
  return cells;
}

ArrowCells Dictionary(std::string_view index_format, const ArrowCells& values) {
  if (!values.is_readable) return values;
  return WithInteger(index_format, [&]<typename Index>(Index) {
    ArrowCells cells = EachCell(values.type, [values](const ArrowArray& array, int64_t index, RowWriter& writer) {
      return OneCell(values, *array.dictionary, CategoryCode<Index>(array, index), writer);
    });
    cells.read_keys = Widen<Index, int64_t>;
    return cells;
  });
}

// Reads run-end encoding. The first child has the row at which each run ends, and the second has the runs' values.
template <typename End>
ArrowCells Runs(const ArrowCells& values) {
  if (!values.is_readable) return values;
  return EachCell(values.type, [values](const ArrowArray& array, int64_t index, RowWriter& writer) {
    const ArrowArray& ends = *array.children[0];
    int64_t run = 0;
    for (int64_t last = ends.length - 1; run < last;) {
      const int64_t middle = std::midpoint(run, last);
      if (Element<End>(ends, ends.offset + middle) > index) {
        last = middle;
      } else {
        run = middle + 1;
      }
    }
    return OneCell(values, *array.children[1], run, writer);
  });
}

template <typename Offset>
ArrowCells Lists(const ArrowCells& values) {
  if (!values.is_readable) return values;
  return EachCell(CellType::kOther, [values](const ArrowArray& array, int64_t index, RowWriter& writer) {
    std::string joined;
    for (int64_t i = Element<Offset>(array, index); i < Element<Offset>(array, index + 1); ++i) {
      AppendToList(joined, OneCell(values, *array.children[0], i, writer));
    }
    return writer.Keep(joined);
  });
}

// Returns the value of a key in a field's metadata: a count of pairs, and then each key and value after its length.
std::string_view MetadataValue(const ArrowSchema& schema, std::string_view key) {
  const char* next = schema.metadata;
  const auto take_number = [&] {
    int32_t number = 0;
    std::memcpy(&number, std::exchange(next, next + sizeof(number)), sizeof(number));
    return number;
  };
  const auto take_text = [&] {
    const int32_t size = take_number();
    return std::string_view(std::exchange(next, next + size), size);
  };
  for (int32_t pairs = next != nullptr ? take_number() : 0; pairs > 0; --pairs) {
    const bool is_wanted = take_text() == key;
    if (const std::string_view value = take_text(); is_wanted) return value;
  }
  return {};
}

ArrowCells NestedCells(const ArrowSchema& schema, CellUse use) {
  const std::string_view format = schema.format;
  if (format == "+l") return Lists<int32_t>(CellsOf(*schema.children[0], CellUse::kAttribute));
  if (format == "+L") return Lists<int64_t>(CellsOf(*schema.children[0], CellUse::kAttribute));
  if (format != "+r") return EmptyCells(CellType::kOther);
  const std::string_view ends = schema.children[0]->format;
  const ArrowCells values = CellsOf(*schema.children[1], use);
  return ends == "s" ? Runs<int16_t>(values) : ends == "i" ? Runs<int32_t>(values) : Runs<int64_t>(values);
}

ArrowCells TimeCells(std::string_view format, CellUse use) {
  if (format == "tdD") return Times<int32_t, kMicrosPerDay>(use);
  if (format.starts_with("tss:")) return Times<int64_t, kMicrosPerSecond>(use);
  if (format.starts_with("tsm:") || format == "tdm") return Times<int64_t, 1000>(use);
  if (format.starts_with("tsu:")) return Times<int64_t, 1>(use);
  if (format.starts_with("tsn:")) return Times<int64_t, 1, 1000>(use);
  if (format == "tts" || format == "ttm") return TimesOfDay<int32_t>(format == "tts" ? 0 : 3);
  if (format == "ttu" || format == "ttn") return TimesOfDay<int64_t>(format == "ttu" ? 6 : 9);
  return EmptyCells(CellType::kOther);
}

}  // namespace

ArrowCells CellsOf(const ArrowSchema& schema, CellUse use) {
  const std::string_view format = schema.format;
  if (const ArrowSchema* values = schema.dictionary) {
    const bool is_common = format == "i" && std::string_view(values->format) == "u";
    return is_common ? StringDictionary() : Dictionary(format, CellsOf(*values, use));
  }
  if (format.starts_with('+')) return NestedCells(schema, use);
  if (format.starts_with('t')) return TimeCells(format, use);
  // PostgreSQL's driver gives numerics as text, in which 1.234 is never a thousand.
  if (format == "u" && MetadataValue(schema, "ADBC:postgresql:typname") == "numeric") {
    return EachCell(CellType::kFloat, kStringAt<int32_t>);
  }
  if (format == "u" || format == "z") return EachCell(CellType::kText, kStringAt<int32_t>);
  if (format == "U" || format == "Z") return EachCell(CellType::kText, kStringAt<int64_t>);
  if (format == "vu" || format == "vz") return StringViews();
  if (format.starts_with("w:")) return FixedBinaries(format);
  if (format == "_pli128") return WideIntegers<__int128_t>();
  if (format == "_plu128") return WideIntegers<__uint128_t>();
  if (format == "e") return Floats<uint16_t>(11, use, HalfToDouble);
  if (format == "f") return Floats<float>(24, use);
  if (format == "g") return Floats<double>(53, use);
  if (format.starts_with("d:")) return Decimals(format);
  if (format == "n") return EmptyCells(CellType::kText);
  if (format == "b") return Booleans();
  return WithInteger(format, [](auto integer) { return Integers(integer); });
}

}  // namespace walnut::data
