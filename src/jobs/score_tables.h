#pragma once

#include <string>

#include "jobs/summaries.h"
#include "walnut/evaluate.h"

namespace walnut::jobs {

// Formats the estimate's confidence interval, such as "0.1200 to 0.1310".
std::string Interval(const Estimate& estimate);

// Returns tables for a terminal, with the model's scores beside those of the baselines and of any earlier model. Each
// table starts with an empty line.
std::string ScoreTables(const Evaluation& evaluation);

// Returns a table of scores with a column for each kind of model.
std::string ComparisonTable(const ComparisonFacts& facts);

}  // namespace walnut::jobs
