#pragma once

#include <string>

#include "walnut/evaluate.h"

namespace walnut::jobs {

// Such as "0.1200 to 0.1310".
std::string Interval(const Estimate& estimate);

// The model's scores beside its rivals', for a terminal. Each table starts with an empty line.
std::string ScoreTables(const Evaluation& evaluation);

}  // namespace walnut::jobs
