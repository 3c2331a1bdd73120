#include "data/read/columns/profile.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "data/ids.h"
#include "data/read/columns/column_names.h"
#include "data/read/text/text.h"
#include "data/read/values/dates.h"
#include "data/read/values/numbers.h"
#include "data/read/values/times.h"
#include "tables/string_index.h"

namespace walnut::data {
namespace {

constexpr size_t kTestedCells = 100;

// Whether at least half of the sample's first cells pass the test, not counting missing ones.
bool Mostly(const Column& column, bool (*test)(std::string_view)) {
  size_t cells = 0;
  size_t passed = 0;
  for (const std::string& cell : column.sample) {
    if (IsMissing(cell)) continue;
    passed += test(cell);
    if (++cells == kTestedCells) break;
  }
  return cells > 0 && 2 * passed >= cells;
}

bool IsWord(std::string_view cell) { return std::ranges::none_of(cell, IsDigit); }
bool IsProse(std::string_view cell) { return cell.size() > 80; }
bool IsPadded(std::string_view cell) { return cell.size() > 2 && cell[0] == '0' && ParseDigits(cell) >= 0; }

bool IsFraction(std::string_view cell) {
  return cell.find_first_of(".,") != std::string_view::npos && IsNumber(cell) && !IsWholeNumber(cell);
}

bool IsRecentDigitDate(std::string_view cell) {
  return (cell.starts_with("19") || cell.starts_with("20")) && ParseDigitDate(cell);
}

bool IsListOfIds(std::string_view cell) {
  size_t ids = 0;
  for (size_t begin = 0; begin < cell.size(); ++ids) {
    const size_t end = std::min(cell.find(' ', begin), cell.size());
    if (IsWord(cell.substr(begin, end - begin))) return false;
    begin = end + 1;
  }
  return ids > 2;
}

// Looks at the order of a column of whole numbers. A few other cells, as in a row of totals, do not matter.
void FindCounting(const Column& column, Profile& profile) {
  if (!profile.is_telling() || profile.distinct == 1) return;
  std::vector<int64_t> numbers(column.sample.size());
  std::ranges::transform(column.sample, numbers.begin(),
                         [](const std::string& cell) { return ParseDigits(WithoutZeroFraction(cell)); });
  const auto lowest =
      std::ranges::min_element(numbers, {}, [](int64_t number) { return static_cast<uint64_t>(number); });
  const int64_t first = *lowest;
  profile.first_line = profile.codes[lowest - numbers.begin()];
  std::erase(numbers, -1);
  if (10 * numbers.size() < 9 * profile.rows()) return;
  profile.row_numbers = profile.distinct == profile.filled &&
                        (std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater()));
  const int64_t step = std::max<int64_t>(first, 1);  // Some systems number their lines 10, 20, 30.
  size_t starts = 0;
  size_t steps = 0;
  for (size_t row = 1; row < numbers.size(); ++row) {
    starts += numbers[row] == first;
    steps += numbers[row] == numbers[row - 1] + step;
  }
  profile.line_numbers = starts >= 2 && steps >= 3 && 20 * (starts + steps) >= 19 * (numbers.size() - 1);
}

void FindRange(const tables::StringIndex& values, Profile& profile) {
  std::optional<double> commonest;
  std::vector<double> numbers;
  for (int32_t code = 0; code < values.size(); ++code) {
    const Readings<double> number = ParseNumber(values.Key(code));
    if (!number.any()) continue;
    numbers.push_back(number.first ? *number.first : *number.second);
    if (code == profile.commonest) commonest = numbers.back();
  }
  profile.least = std::ranges::min(numbers);
  profile.greatest = std::ranges::max(numbers);
  profile.commonest_is_least = commonest == profile.least;
}

}  // namespace

Profile::Profile(const Column& column) {
  tables::StringIndex values;
  std::vector<size_t> counts;
  for (const std::string& cell : column.sample) {
    const int32_t code = IsMissing(cell) ? kNoCode : values.Add(cell);
    runs += code != kNoCode && (codes.empty() || codes.back() != code);
    codes.push_back(code);
    if (code == kNoCode) continue;
    counts.resize(values.size());
    ++counts[code];
    ++filled;
  }
  distinct = counts.size();
  if (filled > 0) commonest = static_cast<int32_t>(std::ranges::max_element(counts) - counts.begin());

  dates = column.type == CellType::kTime || Mostly(column, IsDate);
  digit_dates = !dates && filled > 0 && std::ranges::all_of(column.sample, [](const std::string& cell) {
    return IsMissing(cell) || IsRecentDigitDate(cell);
  });
  times = dates || digit_dates || Mostly(column, IsLikelyEpoch);
  numbers = column.type != CellType::kTime && Mostly(column, IsNumber);
  fractions = numbers && Mostly(column, IsFraction);
  padded = numbers && Mostly(column, IsPadded);
  words = !numbers && Mostly(column, IsWord);
  event_words = distinct <= 20 && Mostly(column, IsEventWord);
  lists = !dates && !numbers && Mostly(column, IsListOfIds);
  prose = Mostly(column, IsProse);
  if (!numbers) return;
  FindRange(values, *this);
  FindCounting(column, *this);
}

Dependence::Dependence(const Profile& key, const Profile& column) {
  std::vector<int32_t> last(key.distinct, Profile::kNoCode);
  for (size_t row = 0; row < key.rows(); ++row) {
    const int32_t value = column.codes[row];
    if (key.codes[row] == Profile::kNoCode || value == Profile::kNoCode) continue;
    const int32_t earlier = std::exchange(last[key.codes[row]], value);
    repeats += earlier != Profile::kNoCode;
    agreeing += earlier == value;
    telling += earlier == value && value != column.commonest;
  }
}

bool IsPropertyOf(const Profile& key, const Profile& column) {
  const Dependence dependence(key, column);
  // The points of a short scale often agree by chance.
  return column.is_telling() && dependence.holds() && dependence.telling >= (column.is_scale() ? 20 : 3);
}

bool AreAlike(const Profile& a, const Profile& b) { return Dependence(a, b).holds() && Dependence(b, a).holds(); }

bool IsShared(const Profile& column, const Profile& users) {
  const Dependence dependence(column, users);
  return dependence.agreeing < dependence.repeats;
}

bool IsInTimeOrder(const Column& column) {
  std::vector<int64_t> day_first;
  std::vector<int64_t> month_first;
  for (const std::string& cell : column.sample) {
    const int64_t count = ParseDigits(cell);
    const Readings<int64_t> time = count >= 0 ? Readings<int64_t>{count, count} : ParseDate(cell);
    if (time.first) day_first.push_back(*time.first);
    if (time.second) month_first.push_back(*time.second);
  }
  const auto is_in_order = [&](const std::vector<int64_t>& times) {
    return times.size() == column.sample.size() &&
           (std::ranges::is_sorted(times) || std::ranges::is_sorted(times, std::greater()));
  };
  return is_in_order(day_first) || is_in_order(month_first);
}

}  // namespace walnut::data
