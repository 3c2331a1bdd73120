// Chooses the test events as SplitLog does, but only marks them, so that both parts can keep the same user and item
// rows.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "core/buffer.h"
#include "data/event_log.h"
#include "walnut/split.h"

namespace walnut::data {

struct HeldOut {
  Buffer<uint8_t> is_test;  // 1 for each test event, and 0 for each training event.
  int64_t count = 0;        // The number of test events: none or all if the log cannot be split as asked.
  SplitKind kind = SplitKind::kTime;
  std::optional<int64_t> test_from;

  // The log's hidden events, divided by the same rule, so that no list hides an item for what happens in the test.
  std::shared_ptr<const EventLog> train_hidden;
  std::shared_ptr<const EventLog> test_hidden;
};

// Throws InvalidArgument for options that contradict each other, or ask for times that the log lacks.
HeldOut HoldOut(const EventLog& log, const SplitOptions& options);

}  // namespace walnut::data
