// Writes a one-page HTML report about a model.
#pragma once

#include <optional>
#include <string>

#include "walnut/evaluate.h"
#include "walnut/log.h"
#include "walnut/model.h"
#include "walnut/tuning.h"

namespace walnut {

// The page has a section for each option that is set. The settings, the loss and the sample items come from the model.
struct ReportOptions {
  std::string title;  // Such as the model's file name.
  std::optional<LogSummary> log;
  std::optional<LogSummary> test_log;
  std::optional<Tuning> tuning;
  std::optional<Evaluation> evaluation;
  std::string evaluation_note;  // A sentence on where the test events came from.

  // Adds a few users' ids, histories and recommendations. Without it, the page names no user.
  bool show_users = false;
};

// Returns a self-contained HTML page without scripts. Ids, titles and file names are escaped, whatever they hold.
std::string HtmlReport(const Model& model, const ReportOptions& options = {});

}  // namespace walnut
