// The values of options, from text. A bad text throws a UsageError whose message is only what was expected, such as
// "a number from 0 to 2": Options::Set makes the sentence.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "walnut/model.h"

namespace walnut::jobs {

bool ParseSwitch(std::string_view text);
int64_t ParseInteger(std::string_view text, int64_t least, int64_t most = std::numeric_limits<int32_t>::max());
uint64_t ParseSeed(std::string_view text);

// Never NaN or infinite.
double ParseNumber(std::string_view text, double least = std::numeric_limits<double>::lowest(),
                   double most = std::numeric_limits<double>::max());

// The position of `text` among `names`.
size_t ParseChoice(std::string_view text, std::span<const std::string_view> names);

// In seconds, and zero for "none". SpellDuration is its exact inverse.
double ParseDuration(std::string_view text);
std::string SpellDuration(double seconds);

// In microseconds since 1970.
int64_t ParseTime(std::string_view text);
std::string SpellTime(int64_t microseconds);  // In ISO 8601, to the second.

Condition ParseCondition(std::string_view text);

// "view=1,buy=5". A comma with no `=` before it belongs to the event's name.
std::map<std::string, double> ParseEventWeights(std::string_view text);

// The one of `names` that `text` is most likely a slip for, or an empty one.
std::string_view Nearest(std::string_view text, std::span<const std::string_view> names);

}  // namespace walnut::jobs
