// Holds out part of a log, to test a model on.
#pragma once

#include <cstdint>
#include <optional>

#include "walnut/log.h"

namespace walnut {

// Says which events are held out. A user's events with one timestamp always stay together, so that no part of a test
// basket leaks into training.
enum class SplitKind {
  kTime,    // All events from one moment on.
  kLast,    // Each user's last event, unless it is the only one. Without times, the last in the file.
  kRandom,  // Randomly chosen events. Without times, the events of one pair stay together.
};

struct SplitOptions {
  std::optional<SplitKind> kind;  // Defaults to kTime if the log has times, and otherwise to kRandom.
  double test_fraction = 0.2;     // The share of the events to hold out, for kTime and kRandom.
  // For kTime, this can replace the fraction: the first moment of the test part, in microseconds since 1970.
  std::optional<int64_t> test_from;
  uint64_t seed = 0;
};

struct Split {
  Log train;  // It does not contain the ids that appear only in `test`.
  Log test;
  SplitKind kind = SplitKind::kTime;
  std::optional<int64_t> test_from;  // The first moment of the test part, for a kTime split.
};

// Divides a log into a training part and a test part. Throws InvalidArgument if either would be empty.
Split SplitLog(const Log& log, const SplitOptions& options = {});

}  // namespace walnut
