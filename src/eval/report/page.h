#pragma once

#include <string>

#include "core/buffer.h"
#include "walnut/report.h"

namespace walnut::eval {

// What a report tells of all of a model's users.
struct Census {
  ModelInfo model;
  Buffer<float> item_users;  // How many each item has.
};

// `model` may have only some of the users.
std::string HtmlReport(const Model& model, const Census& census, const ReportOptions& options);

}  // namespace walnut::eval
