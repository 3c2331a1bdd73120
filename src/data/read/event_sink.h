// Turns the rows of a table into events.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "data/read/cells/table.h"
#include "data/read/columns/columns.h"
#include "data/read/values/id_column.h"
#include "data/read/values/times.h"
#include "data/read/values/undecided_column.h"
#include "data/row_places.h"

namespace walnut::data {

// The columns of a log that is being read.
struct EventColumns {
  IdColumn users;
  IdColumn items;
  UndecidedColumn<float> values{{.flag = "--decimal-mark",
                                 .answers = {"point", "comma"},
                                 .meanings = {"has a decimal point", "has a decimal comma"}}};
  UndecidedColumn<int64_t> times{{.flag = "--date-order",
                                  .answers = {"day-first", "month-first"},
                                  .meanings = {"is day-first", "is month-first"}}};
  IdColumn types;
  Buffer<uint64_t> sessions;
  Buffer<uint64_t> baskets;
  std::set<std::string> events_met;  // The event types seen so far that have a weight in --event-weights.
  RowPlaces places;                  // Empty for a table that has only ids.

  size_t size() const { return users.rows.size(); }
};

// Says how to turn one table's rows into events. The selected columns are the user, the item, and then whichever of the
// value, the time, the type, the session and the basket the table has.
struct EventRules {
  struct Values {
    std::string column;
    Convention mark;
  };
  struct Times {
    std::string column;
    Convention order;
    TimeParser parser;
  };

  std::optional<Values> values;
  std::optional<Times> times;
  std::vector<std::pair<std::string, double>> event_weights;  // If not empty, `type` must be set.
  std::vector<std::string> hide_events;                       // The same holds for these.

  // The indexes of these columns in the selection.
  std::optional<size_t> type;
  std::optional<size_t> session;
  std::optional<size_t> basket;
};

// Returns a sink that appends events to `columns`. Both arguments must outlive it.
std::unique_ptr<RowSink> MakeEventSink(const EventRules& rules, EventColumns& columns);

}  // namespace walnut::data
