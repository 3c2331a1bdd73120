#include "data/read/values/dates.h"

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <span>

#include "data/event_log.h"
#include "data/read/text/text.h"

namespace walnut::data {
namespace {

namespace chrono = std::chrono;
using Moment = chrono::sys_time<chrono::microseconds>;

constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
constexpr auto kMonths =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july", "august",
                                     "september", "october", "november", "december"});
constexpr auto kWeekdays =
    std::to_array<std::string_view>({"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

std::optional<int64_t> TimeOf(int year, int month, int day, int64_t since_midnight) {
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const chrono::year_month_day date = chrono::year(year) / month / day;
  const int64_t time = chrono::sys_days(date).time_since_epoch().count() * kMicrosPerDay + since_midnight;
  if (!date.ok() || time < kMinTime || time > kMaxTime) return std::nullopt;
  return time;
}

// Parses a date from left to right. If any part is invalid, parsing goes on and the result is empty.
//
// Written by hand because cctz, even when given the right format, is 2.5 to 16 times slower, and refuses "Sept" and
// 24:00.
class DateParser {
 public:
  explicit DateParser(std::string_view text) : text_(text) {}

  Readings<int64_t> Parse(bool is_year_first) {
    if (Name(kWeekdays) != 0) SkipAny(", ");
    const size_t digits = CountDigits();
    if (digits == 0) return MonthNameFirst();
    if (digits == 8) return Compact();
    if (digits == 4 || is_year_first) return YearFirst();
    const int leading = Number(1, 2);
    SkipOrdinal();
    SkipSeparator();
    const int named_month = Name(kMonths);
    const int middle = named_month != 0 ? named_month : Number(1, 2);
    SkipSeparator();
    const int year = Year();
    const int64_t clock = Clock();
    if (named_month != 0) return Certain(year, middle, leading, clock);
    if (!succeeded()) return {};
    return {TimeOf(year, middle, leading, clock), TimeOf(year, leading, middle, clock)};
  }

  // 20240131, 20240131082600 or 20240131T082600Z
  Readings<int64_t> Compact() {
    const int year = Number(4, 4);
    const int month = Number(2, 2);
    const int day = Number(2, 2);
    return Certain(year, month, day, Clock());
  }

 private:
  // 2024-01-31 or 24-01-31
  Readings<int64_t> YearFirst() {
    const int year = Year();
    SkipSeparator();
    const int month = CountDigits() > 0 ? Number(1, 2) : Name(kMonths);
    SkipSeparator();
    const int day = Number(1, 2);
    return Certain(year, month, day, Clock());
  }

  // Jan 31, 2024 8:26 AM, or Jan 31 08:26:00 +0000 2024
  Readings<int64_t> MonthNameFirst() {
    const int month = Name(kMonths);
    SkipSeparator();
    const int day = Number(1, 2);
    SkipOrdinal();
    SkipSeparator();
    if (text_.substr(CountDigits()).starts_with(':')) {
      const int64_t clock = Clock();
      return Certain(Year(), month, day, clock);
    }
    const int year = Year();
    return Certain(year, month, day, Clock());
  }

  Readings<int64_t> Certain(int year, int month, int day, int64_t clock) const {
    const std::optional<int64_t> time = succeeded() ? TimeOf(year, month, day, clock) : std::nullopt;
    return {time, time};
  }

  int Year() {
    constexpr int kPivot = 69;  // As in POSIX, 69 means 1969 and 68 means 2068.
    if (CountDigits() != 2) return Number(4, 4);
    const int year = Number(2, 2);
    return year + (year < kPivot ? 2000 : 1900);
  }

  // Parses the time of day, if there is one. Returns microseconds since midnight, minus the zone's offset.
  int64_t Clock() {
    if (text_.empty()) return 0;
    const bool is_apart = SkipAny("Tt ,:_");
    const size_t hour_digits = CountDigits();
    const bool is_compact = hour_digits > 2;
    int hour = Number(1, 2);
    const bool has_minutes = is_compact || TakePrefix(text_, ":");
    Require(has_minutes || (is_apart && (hour_digits == 2 || !text_.empty())));
    const int minute = has_minutes ? Number(2, 2) : 0;
    const int second = (is_compact ? CountDigits() > 0 : TakePrefix(text_, ":")) ? Number(2, 2) : 0;
    const int64_t fraction = has_minutes && (TakePrefix(text_, ".") || TakePrefix(text_, ",")) ? Fraction() : 0;
    if (!TakePrefix(text_, "\u202F")) SkipAny(" ");
    if (const bool is_pm = Word("pm"); is_pm || Word("am")) {
      Require(hour <= 12);
      hour = hour % 12 + (is_pm ? 12 : 0);
    }
    Require(minute < 60 && second <= 60 && (hour < 24 || (hour == 24 && minute == 0 && second == 0)));
    return (hour * 60 + minute - ZoneMinutes()) * kMicrosPerMinute + second * kMicrosPerSecond + fraction;
  }

  int64_t Fraction() {
    int64_t micros = 0;
    for (int64_t place = kMicrosPerSecond / 10; !text_.empty() && IsDigit(text_.front()); place /= 10) {
      micros += place * Number(1, 1);
    }
    return micros;
  }

  int ZoneMinutes() {
    if (text_.empty()) return 0;
    SkipAny(" ");
    bool has_offset = Word("z") || Word("utc") || Word("gmt");
    int minutes = 0;
    if (const bool is_west = TakePrefix(text_, "-"); is_west || TakePrefix(text_, "+")) {
      const int hours = Number(1, 2);
      const int rest = TakePrefix(text_, ":") || CountDigits() > 0 ? Number(2, 2) : 0;
      Require(hours < 24 && rest < 60);
      minutes = (is_west ? -1 : 1) * (hours * 60 + rest);
      has_offset = true;
    }
    SkipAny(" ");
    if (has_offset) SkipZoneName();
    return minutes;
  }

  // After an offset, a zone's name adds nothing. Java writes `+01:00[Europe/Paris]`, and Go `+0100 CET`.
  void SkipZoneName() {
    if (text_.starts_with('[') && text_.ends_with(']')) text_ = {};
    if (text_.size() <= 5 && std::ranges::all_of(text_, IsLetter)) text_ = {};
    Word("utc");
  }

  int Number(size_t min_digits, size_t max_digits) {
    int number = 0;
    size_t count = 0;
    for (; count < std::min(max_digits, text_.size()) && IsDigit(text_[count]); ++count) {
      number = number * 10 + (text_[count] - '0');
    }
    text_.remove_prefix(count);
    Require(count >= min_digits);
    return number;
  }

  // Consumes the next word if it is one of the names, in full or cut to three letters or more. Returns the name's
  // position from 1, or zero if none matches.
  int Name(std::span<const std::string_view> names) {
    const std::string_view word(text_.begin(), std::ranges::find_if_not(text_, IsLetter));
    for (size_t i = 0; word.size() >= 3 && i < names.size(); ++i) {
      if (Word(names[i].substr(0, word.size()))) return static_cast<int>(i + 1);
    }
    return 0;
  }

  bool Word(std::string_view word) {
    const bool found = SameIgnoringCase(text_.substr(0, word.size()), word);
    if (found) text_.remove_prefix(word.size());
    return found;
  }

  bool SkipAny(std::string_view characters) {
    const auto is_skipped = [&](char c) { return std::ranges::find(characters, c) != characters.end(); };
    const size_t count = std::ranges::find_if_not(text_, is_skipped) - text_.begin();
    text_.remove_prefix(count);
    return count > 0;
  }

  void SkipSeparator() { Require(TakePrefix(text_, ", ") || SkipAny("-/. ")); }
  void SkipOrdinal() { static_cast<void>(Word("st") || Word("nd") || Word("rd") || Word("th")); }
  size_t CountDigits() const { return std::ranges::find_if_not(text_, IsDigit) - text_.begin(); }
  void Require(bool condition) { failed_ |= !condition; }
  bool succeeded() const { return !failed_ && text_.empty(); }

  std::string_view text_;
  bool failed_ = false;
};

}  // namespace

Readings<int64_t> ParseDate(std::string_view cell, bool is_year_first) {
  cell = Trim(cell);
  return std::ranges::all_of(cell, IsDigit) ? Readings<int64_t>() : DateParser(cell).Parse(is_year_first);
}

bool CouldStartWithYear(std::string_view cell) {
  cell = Trim(cell);
  return cell.size() > 3 && IsDigit(cell[0]) && !IsDigit(cell[2]) && IsDigit(cell[3]) && ParseDate(cell, true).any();
}

bool MightBeYearFirst(std::span<const int64_t> times, const Peers& peers) {
  std::array<int64_t, 32> has_day = {};
  std::array<int64_t, 100> has_year = {};
  for (const int64_t time : times) {
    const chrono::year_month_day date(chrono::floor<chrono::days>(Moment(chrono::microseconds(time))));
    has_day[static_cast<unsigned>(date.day())] = 1;
    has_year[static_cast<int>(date.year()) % 100] = 1;
  }
  peers.Reduce(has_day, Peers::Reduction::kMax);
  peers.Reduce(has_year, Peers::Reduction::kMax);
  const int64_t years = std::ranges::count(has_year, 1);
  if (years == 1 && has_year[1] == 1) return true;  // These could be year-first dates on the first of each month.
  return years >= std::ranges::count(has_day, 1) && years == std::ranges::count(std::span(has_year).subspan(1, 31), 1);
}

std::optional<int64_t> ParseDigitDate(std::string_view cell) {
  return std::ranges::all_of(cell, IsDigit) ? DateParser(cell).Compact().first : std::nullopt;
}

std::string FormatTime(int64_t time) {
  const Moment moment{chrono::microseconds(time)};
  const chrono::sys_days midnight = chrono::floor<chrono::days>(moment);
  const chrono::year_month_day date(midnight);
  const int64_t seconds = (moment - midnight).count() / kMicrosPerSecond;
  std::string day = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                                static_cast<unsigned>(date.day()));
  if (seconds == 0) return day;
  return fmt::format("{} {:02}:{:02}:{:02}", day, seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace walnut::data
