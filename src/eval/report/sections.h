// The report's sections. Each is empty if it has nothing to show.
#pragma once

#include <span>
#include <string_view>

#include "eval/report/html.h"
#include "walnut/report.h"

namespace walnut::eval {

// scores.cc
Html ScoresSection(const Evaluation& evaluation, std::string_view note);
Html GroupsSection(const Evaluation& evaluation);

// training.cc
Html ReadingSection(const ModelInfo& model, const ReportOptions& options);
Html TrainingSection(const ModelInfo& model, const std::optional<Tuning>& tuning);

// samples.cc
Html ItemsSection(const Model& model, std::span<const float> users);
Html UsersSection(const Model& model);

}  // namespace walnut::eval
