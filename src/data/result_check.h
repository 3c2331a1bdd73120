// Checks a log that has been read for signs that its columns were chosen wrongly.
#pragma once

#include <string>

#include "core/peers.h"
#include "data/event_log.h"
#include "walnut/log.h"

namespace walnut::data {

// The columns that a warning can name, spelt for a message. A log that did not come from a table has none.
struct ColumnAdvice {
  struct Columns {
    std::string chosen;
    std::string better;  // Empty if no other column would do.
  };

  Columns user;
  Columns item;
  Columns value;
  Columns time;
  bool checks_shape = false;  // Whether the log should have many users who share many items.
};

// Adds warnings to the summary, which must hold the skipped rows of all peers. Each user must be on one peer only, and
// all peers must number the items alike.
void CheckResult(const EventLog& log, const ColumnAdvice& advice, const Peers& peers, LogSummary& summary);

}  // namespace walnut::data
