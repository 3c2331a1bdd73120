// Parses the values of options. Bad text throws a UsageError whose message says only what was expected, such as "a
// number from 0 to 2". Options::Set turns that into a whole sentence.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "walnut/model.h"

namespace walnut::jobs {

bool ParseSwitch(std::string_view text);
int64_t ParseInteger(std::string_view text, int64_t least, int64_t most = std::numeric_limits<int32_t>::max());
uint64_t ParseSeed(std::string_view text);
std::filesystem::path ParsePath(std::string_view text);

// The result is never NaN or infinite.
double ParseNumber(std::string_view text, double least = std::numeric_limits<double>::lowest(),
                   double most = std::numeric_limits<double>::max());

// Returns the index of `text` in `names`.
size_t ParseChoice(std::string_view text, std::span<const std::string_view> names);

// Durations are in seconds, and "none" is zero. SpellDuration is the exact inverse of ParseDuration.
double ParseDuration(std::string_view text);
std::string SpellDuration(double seconds);

// Times are in microseconds since 1970.
int64_t ParseTime(std::string_view text);
std::string SpellTime(int64_t microseconds);  // Writes ISO 8601, to the second.

// Parses text such as "view=1,buy=5". A comma that comes before an event's `=` is part of the event's name.
std::map<std::string, double> ParseEventWeights(std::string_view text);

// Parses text such as "read,dismiss". Empty text has no names.
std::vector<std::string> ParseEventTypes(std::string_view text);

// Parses "auto", "none", or names such as "title,genres".
FeatureChoice ParseFeatureChoice(std::string_view text);

// Returns the name that `text` most likely misspells, or "" if none is close.
std::string_view Nearest(std::string_view text, std::span<const std::string_view> names);

}  // namespace walnut::jobs
