#include "data/read/values/times.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "data/event_log.h"
#include "data/ids.h"
#include "data/read/text/text.h"
#include "data/read/values/dates.h"
#include "data/read/values/numbers.h"

namespace walnut::data {
namespace {

constexpr int64_t kYear1990 = 631'152'000;  // In seconds since 1970.
constexpr int64_t kYear2100 = 4'102'444'800;
constexpr int64_t kSpreadsheet1970 = 25'569;  // In days since 1899-12-30.
constexpr int64_t kSpreadsheet2100 = 73'051;

// A number split into its whole part and its fraction, because a double cannot hold nanoseconds since 1970 exactly.
struct Count {
  int64_t whole = 0;
  double fraction = 0;
};

std::optional<Count> ParseCount(std::string_view cell) {
  int64_t whole = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), whole);
  if (error == std::errc() && end == cell.end()) return Count{.whole = whole};
  const Readings<double> readings = ParseNumber(cell);
  if (!readings.any()) return std::nullopt;
  // A time as small as 1,234 or 1.234 is not written with a thousands separator, so the mark is taken as decimal.
  const bool use_first = !readings.second || (readings.first && std::abs(*readings.first) < std::abs(*readings.second));
  const double number = use_first ? *readings.first : *readings.second;
  if (std::abs(number) > 9e18) return std::nullopt;
  return Count{.whole = static_cast<int64_t>(number), .fraction = number - std::trunc(number)};
}

TimeUnit UnitOfSize(int64_t count) {
  const double size = std::abs(static_cast<double>(count));
  if (size < 1e11) return TimeUnit::kSeconds;
  return size < 1e14 ? TimeUnit::kMilliseconds : size < 1e17 ? TimeUnit::kMicroseconds : TimeUnit::kNanoseconds;
}

bool IsRecent(int64_t count) {
  while (count > kYear2100) count /= 1000;
  return count >= kYear1990;
}

TimeUnit GuessUnit(std::span<const std::string> sample) {
  std::vector<int64_t> counts;
  size_t digit_dates = 0;
  for (const std::string& cell : sample) {
    const std::optional<Count> count = ParseCount(cell);
    if (!count) continue;
    counts.push_back(count->whole);
    digit_dates += (cell.starts_with("19") || cell.starts_with("20")) && ParseDigitDate(WithoutZeroFraction(cell));
  }
  if (counts.empty()) return TimeUnit::kSeconds;
  std::ranges::sort(counts);
  if (digit_dates * 10 >= counts.size() * 9) return TimeUnit::kDigits;
  if (counts.front() >= kSpreadsheet1970 && counts.back() < kSpreadsheet2100) return TimeUnit::kSpreadsheetDays;
  return UnitOfSize(counts[(counts.size() - 1) * 3 / 4]);
}

// Converts a count of units to microseconds. Returns nothing if the result is outside the years 1 to 9999.
template <int64_t MicrosPerUnit>
std::optional<int64_t> Scaled(int64_t whole, double fraction) {
  if (whole < kMinTime / MicrosPerUnit || whole > kMaxTime / MicrosPerUnit) return std::nullopt;
  const int64_t rest = fraction == 0 ? 0 : std::llround(fraction * MicrosPerUnit);
  return std::clamp(whole * MicrosPerUnit + rest, kMinTime, kMaxTime);
}

}  // namespace

bool IsLikelyEpoch(std::string_view cell) {
  const std::optional<Count> count = ParseCount(cell);
  return count && IsRecent(count->whole);
}

TimeParser::TimeParser(TimeUnit unit, DateOrder order, std::span<const std::string> sample)
    : unit_(unit == TimeUnit::kAuto ? GuessUnit(sample) : unit),
      is_guess_(unit == TimeUnit::kAuto),
      is_year_first_(order == DateOrder::kYearFirst) {
  if (unit_ == TimeUnit::kSeconds) usual_ = {.min = 0, .max = kMaxTime / kMicrosPerSecond, .micros = kMicrosPerSecond};
  if (unit_ == TimeUnit::kMilliseconds) usual_ = {.min = kYear1990 * 1000, .max = kYear2100 * 1000, .micros = 1000};
  if (unit_ == TimeUnit::kMicroseconds)
    usual_ = {.min = kYear1990 * kMicrosPerSecond, .max = kYear2100 * kMicrosPerSecond, .micros = 1};
}

Readings<int64_t> TimeParser::Parse(std::string_view cell) const {
  std::optional<int64_t> time;
  if (unit_ == TimeUnit::kDigits) {
    time = ParseDigitDate(WithoutZeroFraction(Trim(cell)));
    if (!time) return ParseDate(cell, is_year_first_);
  } else if (const Readings<int64_t> date = ParseDate(cell, is_year_first_); date.any()) {
    return date;
  } else if (const std::optional<Count> count = ParseCount(cell)) {
    time = FromCount(count->whole, count->fraction);
  }
  return {time, time};
}

std::optional<int64_t> TimeParser::FromCount(int64_t whole, double fraction) const {
  if (unit_ == TimeUnit::kSeconds) return Scaled<kMicrosPerSecond>(whole, fraction);
  if (is_guess_ && UnitOfSize(whole) != unit_ && IsRecent(whole)) return std::nullopt;
  if (unit_ == TimeUnit::kMilliseconds) return Scaled<1000>(whole, fraction);
  if (unit_ == TimeUnit::kMicroseconds) return Scaled<1>(whole, fraction);
  if (unit_ == TimeUnit::kNanoseconds) return whole / 1000;
  if (whole < 0) return std::nullopt;
  // The time is rounded to the second, because a spreadsheet writes too few digits for more.
  return Scaled<kMicrosPerDay>(whole - kSpreadsheet1970, std::round(fraction * 86'400) / 86'400);
}

std::string_view TimeParser::unit_name() const {
  constexpr auto kNames = std::to_array<std::string_view>({"", "seconds since 1970", "milliseconds since 1970",
                                                           "microseconds since 1970", "nanoseconds since 1970",
                                                           "a spreadsheet's day numbers", "dates such as 20240131"});
  return kNames.at(static_cast<size_t>(unit_));
}

}  // namespace walnut::data
