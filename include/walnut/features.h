// Which columns of a table a model learns from, and what came of each. docs/features.md has the method.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace walnut {

// The columns to learn from. By default there are none.
struct FeatureChoice {
  bool is_auto = false;              // Takes every column that can help, and lets the tuning drop those that hurt.
  std::vector<std::string> columns;  // Otherwise, exactly these.

  static FeatureChoice Auto() { return {.is_auto = true}; }
  static FeatureChoice Of(std::vector<std::string> columns) { return {.columns = std::move(columns)}; }
  bool is_none() const { return !is_auto && columns.empty(); }
};

// One cell of a visitor's row in the table of users, such as {"age", "31"}.
struct Feature {
  std::string column;
  std::string value;
};

struct FeatureColumn {
  std::string name;
  std::string type;      // "text", "category", "list", "number" or "date". Empty if it is none of them.
  int64_t tokens = 0;    // How many tokens the model has for it.
  std::string left_out;  // Why the model does not use it, such as "ids". Empty if it does.

  // The share of the held-out score that is lost without the column, if the tuning tried that. It is negative for a
  // column that hurts.
  std::optional<double> worth;
};

// What a training made of one table.
struct FeatureRecord {
  std::vector<FeatureColumn> columns;  // Empty if the training was not asked to learn from the table.
  std::vector<std::string> notes;      // Sentences on what was held out, and on any limit that applied.
};

}  // namespace walnut
