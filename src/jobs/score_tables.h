#pragma once

#include <string>

#include "jobs/summaries.h"
#include "walnut/evaluate.h"

namespace walnut::jobs {

// Such as "0.1200 to 0.1310".
std::string Interval(const Estimate& estimate);

// The model's scores beside its rivals', for a terminal. Each table starts with an empty line.
std::string ScoreTables(const Evaluation& evaluation);

// A column for each kind of model.
std::string ComparisonTable(const ComparisonFacts& facts);

}  // namespace walnut::jobs
