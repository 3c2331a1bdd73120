// Holding out part of a log, to test a model on.
#pragma once

#include <cstdint>
#include <optional>

#include "walnut/log.h"

namespace walnut {

// Under each of them, a user's events with one timestamp stay together, so that a basket cannot give itself away.
enum class SplitKind {
  kTime,    // Everything from one moment on.
  kLast,    // Each user's last event, unless it is the only one. Without times, the last in the file.
  kRandom,  // Events at random. Without times, the events of one pair stay together.
};

struct SplitOptions {
  std::optional<SplitKind> kind;  // kTime if the log has times, and otherwise kRandom.
  double test_fraction = 0.2;     // Of the events, for kTime and kRandom.
  // For kTime, in place of the fraction: the first moment of the test part, in microseconds since 1970.
  std::optional<int64_t> test_from;
  uint64_t seed = 0;
};

struct Split {
  Log train;  // Knows nothing of the ids that appear only in `test`.
  Log test;
  SplitKind kind = SplitKind::kTime;
  std::optional<int64_t> test_from;  // Where a kTime split fell.
};

// Throws InvalidArgument if either part would be empty.
Split SplitLog(const Log& log, const SplitOptions& options = {});

}  // namespace walnut
