// Writes random moments with the C library's strftime, and reads them back.
#include "data/read/values/dates.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <ctime>
#include <string>
#include <utility>
#include <vector>

#include "core/random.h"
#include "data/event_log.h"

namespace walnut::data {
namespace {

constexpr int64_t kDaysFrom1970To2068 = 35'794;  // A year of two digits is read as 1969 to 2068.

std::tm CivilTime(std::time_t seconds) {
  std::tm civil = {};
  gmtime_r(&seconds, &civil);
  return civil;
}

std::string Strftime(const std::string& format, std::time_t seconds) {
  const std::tm civil = CivilTime(seconds);
  std::array<char, 100> text = {};
  return {text.data(), std::strftime(text.data(), text.size(), format.c_str(), &civil)};
}

TEST(Dates, AreReadInEveryCombinationOfDateClockAndZone) {
  struct ClockFormat {
    std::string format;
    int64_t step;  // The seconds that it can tell apart.
  };
  const std::vector<ClockFormat> clocks = {{"T%H:%M:%S", 1}, {" %H:%M", 60},        {"_%H:%M:%S", 1},
                                           {"T%H%M%S", 1},   {", %-I:%M:%S %p", 1}, {" %I:%M%P", 60}};
  Random random(14);
  for (const std::string date : {"%Y-%m-%d", "%Y/%-m/%-d", "%Y%m%d", "%Y-%b-%d", "%d-%b-%y", "%d/%b/%Y", "%-d %B %Y",
                                 "%B %-d, %Y", "%a, %d %b %Y", "%A, %b %d %Y"}) {
    for (const ClockFormat& clock : clocks) {
      for (int trial = 0; trial < 20; ++trial) {
        const int64_t local = random.Below(kDaysFrom1970To2068 * 86'400) / clock.step * clock.step;
        const int64_t hours = random.Below(14);
        const std::vector<std::pair<std::string, int64_t>> zones = {
            {"", 0},
            {" UTC", 0},
            {fmt::format("+{:02}:30", hours), hours * 3600 + 1800},
            {fmt::format(" -{:02}00", hours), -hours * 3600}};
        for (const auto& [zone, offset] : zones) {
          const std::string cell = Strftime(date + clock.format, local).append(zone);
          const Readings<int64_t> time = ParseDate(cell);
          ASSERT_EQ(time.first, (local - offset) * kMicrosPerSecond) << cell;
          ASSERT_EQ(time.second, time.first) << cell;
        }
      }
    }
  }
}

TEST(Dates, HaveASecondReadingOnlyIfTheDayCouldBeAMonth) {
  Random random(15);
  for (int trial = 0; trial < 1000; ++trial) {
    const int64_t midnight = random.Below(kDaysFrom1970To2068) * 86'400;
    const Readings<int64_t> day_first = ParseDate(Strftime("%d.%m.%Y", midnight));
    const Readings<int64_t> month_first = ParseDate(Strftime("%-m/%-d/%y", midnight));
    SCOPED_TRACE(Strftime("%F", midnight));
    ASSERT_EQ(day_first.first, midnight * kMicrosPerSecond);
    ASSERT_EQ(month_first.second, midnight * kMicrosPerSecond);
    ASSERT_EQ(day_first.second.has_value(), CivilTime(midnight).tm_mday <= 12);
    ASSERT_EQ(day_first.second, month_first.first);
  }
}

TEST(Dates, MayHaveSpellingsThatNoFormatStringGives) {
  const std::vector<std::pair<std::string, std::string>> cells = {
      {"Tues, Sept 3rd, 2024", "2024-09-03"},
      {"2024-01-31 24:00", "2024-02-01"},
      {"2024-01-31 09", "2024-01-31 09:00"},
      {"2024-01-31T09Z", "2024-01-31 09:00"},
      {"Jan 31, 2024 9 PM", "2024-01-31 21:00"},
      {"2024-01-31T21:26+01:00[Europe/Paris]", "2024-01-31 20:26"},
      {"2024-01-31 21:26:00 +0100 CET", "2024-01-31 20:26"},
      {"2016-12-31 23:59:60", "2017-01-01"},
      {"2024-01-31 20:26:00,5", "2024-01-31 20:26:00.5"},
      {"2024-01-31 20:26 GMT+5:30", "2024-01-31 14:56"},
      {"2024-01-31 8:26\u202FPM", "2024-01-31 20:26"}};
  for (const auto& [cell, plain] : cells) {
    EXPECT_TRUE(IsDate(cell)) << cell;
    EXPECT_EQ(ParseDate(cell).first, ParseDate(plain).first) << cell;
  }
  for (const char* id : {"1-2-3", "1.2.3", "2024-01-31 1:2:3", "2024-01-31 7", "2024-01-31T21:26[Europe/Paris]"})
    EXPECT_FALSE(IsDate(id)) << id;
}

}  // namespace
}  // namespace walnut::data
