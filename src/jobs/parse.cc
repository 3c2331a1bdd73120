#include "jobs/parse.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "data/read/text/text.h"
#include "data/read/values/dates.h"
#include "data/read/values/times.h"
#include "jobs/options.h"

namespace walnut::jobs {
namespace {

struct Unit {
  std::string_view name;
  double seconds;
  bool is_spelled;  // Whether SpellDuration uses it.
};

constexpr std::array<Unit, 6> kUnits = {{{"years", 365 * 86'400, false},
                                         {"weeks", 7 * 86'400, false},
                                         {"days", 86'400, true},
                                         {"hours", 3'600, true},
                                         {"minutes", 60, true},
                                         {"seconds", 1, true}}};

// Takes a finite number off the front of `text`.
std::optional<double> TakeNumber(std::string_view& text) {
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || !std::isfinite(value)) return std::nullopt;
  text.remove_prefix(end - text.data());
  return value;
}

std::optional<double> ToNumber(std::string_view text) {
  const std::optional<double> value = TakeNumber(text);
  return text.empty() ? value : std::nullopt;
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

bool ParseSwitch(std::string_view text) {
  return ParseChoice(text, std::to_array<std::string_view>({"false", "true"}));
}

int64_t ParseInteger(std::string_view text, int64_t least, int64_t most) {
  std::string digits(text);
  std::erase(digits, '_');
  const std::optional<double> value = ToNumber(digits);
  const bool is_whole = value && *value == std::floor(*value);
  if (is_whole && *value > static_cast<double>(most)) throw UsageError(fmt::format("at most {}", most));
  if (!is_whole || *value < static_cast<double>(least)) {
    throw UsageError(fmt::format("a whole number of at least {}", least));
  }
  return static_cast<int64_t>(*value);
}

std::filesystem::path ParsePath(std::string_view text) {
  if (text.empty()) throw UsageError("the name of a file");
  return text;
}

uint64_t ParseSeed(std::string_view text) {
  uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error != std::errc() || end != text.data() + text.size()) throw UsageError("a whole number from 0 to 2^64 - 1");
  return seed;
}

double ParseNumber(std::string_view text, double least, double most) {
  const std::optional<double> value = ToNumber(text);
  if (!value) throw UsageError("a number");
  if (*value < least) throw UsageError(fmt::format("a number of at least {}", least));
  if (*value > most) throw UsageError(fmt::format("a number of at most {}", most));
  return *value;
}

size_t ParseChoice(std::string_view text, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, text);
  if (found != names.end()) return found - names.begin();
  throw UsageError(fmt::format("{} or {}", fmt::join(names.first(names.size() - 1), ", "), names.back()));
}

double ParseDuration(std::string_view text) {
  if (text == "none" || text == "0") return 0;
  const std::optional<double> count = TakeNumber(text);
  const std::string_view name = data::Trim(text);
  for (const Unit& unit : kUnits) {
    const double seconds = count.value_or(-1) * unit.seconds;
    if (!name.empty() && unit.name.starts_with(name) && seconds >= 0 && std::isfinite(seconds)) return seconds;
  }
  throw UsageError("a length of time such as 14d (in s, m, h, d, w or y), or none");
}

std::string SpellDuration(double seconds) {
  if (seconds == 0) return "none";
  for (const Unit& unit : kUnits) {
    const double count = std::round(seconds / unit.seconds * 100) / 100;
    if (unit.is_spelled && count >= 1 && count * unit.seconds == seconds) {
      return fmt::format("{}{}", count, unit.name[0]);
    }
  }
  return fmt::format("{}s", seconds);
}

int64_t ParseTime(std::string_view text) {
  const std::string cell(text);
  const auto [day_first, month_first] = data::TimeParser(TimeUnit::kAuto, DateOrder::kAuto, {&cell, 1}).Parse(cell);
  const bool is_ambiguous = day_first && month_first && day_first != month_first;
  if (is_ambiguous || (!day_first && !month_first)) {
    throw UsageError("a date such as 2024-03-01 or 2024-03-01T12:00:00Z, or seconds since 1970");
  }
  return day_first ? *day_first : *month_first;
}

std::string SpellTime(int64_t microseconds) {
  std::string text = data::FormatTime(microseconds);
  if (text.find(' ') == std::string::npos) text += " 00:00:00";
  std::ranges::replace(text, ' ', 'T');
  return text + 'Z';
}

FeatureChoice ParseFeatureChoice(std::string_view text) {
  FeatureChoice choice = {.is_auto = text == "auto"};
  if (choice.is_auto || text == "none") return choice;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find(',', begin), text.size());
    const std::string_view name = data::Trim(text.substr(begin, end - begin));
    if (name.empty()) throw UsageError("auto, none, or names of columns such as title,genres");
    choice.columns.emplace_back(name);
    begin = end + 1;
  }
  return choice;
}

std::map<std::string, double> ParseEventWeights(std::string_view text) {
  std::map<std::string, double> weights;
  do {
    const std::string_view pair = text.substr(0, text.find(',', text.find('=')));
    const size_t equals = pair.rfind('=');
    const std::string_view event = data::Trim(pair.substr(0, equals));
    const auto weight = equals == std::string_view::npos ? std::nullopt : ToNumber(data::Trim(pair.substr(equals + 1)));
    if (!weight || event.empty() || !weights.emplace(event, *weight).second) {
      throw UsageError("one number for each event, such as view=1,buy=5");
    }
    text.remove_prefix(std::min(pair.size() + 1, text.size()));
  } while (!text.empty());
  return weights;
}

std::vector<std::string> ParseEventTypes(std::string_view text) {
  std::vector<std::string> types;
  while (!text.empty()) {
    const std::string_view type = text.substr(0, text.find(','));
    if (data::Trim(type).empty()) throw UsageError("kinds of event with commas between them, such as read,dismiss");
    types.emplace_back(data::Trim(type));
    text.remove_prefix(std::min(type.size() + 1, text.size()));
  }
  return types;
}

std::string_view Nearest(std::string_view text, std::span<const std::string_view> names) {
  std::string_view nearest;
  size_t least = std::min<size_t>(text.size() / 2, 2) + 1;
  for (const std::string_view name : names) {
    const bool is_cut_short = text.size() >= 3 && name.starts_with(text);
    const size_t distance = is_cut_short ? 1 : EditDistance(text, name);
    if (distance >= least) continue;
    least = distance;
    nearest = name;
  }
  return nearest;
}

}  // namespace walnut::jobs
