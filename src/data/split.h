// The choice behind SplitLog, for code that wants both parts to keep the same rows.
#pragma once

#include <cstdint>
#include <optional>

#include "core/buffer.h"
#include "data/event_log.h"
#include "walnut/split.h"

namespace walnut::data {

struct HeldOut {
  Buffer<uint8_t> is_test;  // For each event, 0 or 1.
  int64_t count = 0;        // Of ones. It is 0 or all if the log cannot be split as asked.
  SplitKind kind = SplitKind::kTime;
  std::optional<int64_t> test_from;
};

// Throws InvalidArgument for options that contradict each other, or ask for times that the log lacks.
HeldOut HoldOut(const EventLog& log, const SplitOptions& options);

}  // namespace walnut::data
