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

namespace walnut::data {

// A log's columns while they grow.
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
  std::set<std::string> events_met;  // Of those that have a weight.

  size_t size() const { return users.rows.size(); }
};

// How to read one table's rows. Its selection is the user, the item, and then those of these that it has.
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
  std::vector<std::pair<std::string, double>> event_weights;  // These need a type.

  // Places in the selection.
  std::optional<size_t> type;
  std::optional<size_t> session;
};

// Both arguments outlive the sink.
std::unique_ptr<RowSink> MakeEventSink(const EventRules& rules, EventColumns& columns);

}  // namespace walnut::data
