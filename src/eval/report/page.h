// Builds the report for a model whose users may be spread over several processes.
#pragma once

#include <string>

#include "core/buffer.h"
#include "walnut/report.h"

namespace walnut::eval {

// The figures in a report that cover all of a model's users.
struct Census {
  ModelInfo model;
  Buffer<float> item_users;  // The number of users of each item.
};

// Returns the report. `model` may hold only some of the users, since the totals come from `census`.
std::string HtmlReport(const Model& model, const Census& census, const ReportOptions& options);

}  // namespace walnut::eval
