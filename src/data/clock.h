// What a log's times say about the log as a whole. Both functions require at least one time.
#pragma once

#include <cstdint>
#include <span>

namespace walnut::data {

// Whether the times are on a clock that all users share. They are not if the last tenth of them takes up most of the
// span: they may be positions in each user's history, or one stray date may lie far ahead. Age would then say nothing.
bool AreOnOneClock(std::span<const int64_t> times);

// Returns how long the log lasts. A few stray early times, such as a 0 for "unknown", do not count.
double SpanSeconds(std::span<const int64_t> times);

}  // namespace walnut::data
