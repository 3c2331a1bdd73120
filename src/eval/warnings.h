#pragma once

#include <string>
#include <vector>

#include "walnut/evaluate.h"
#include "walnut/settings.h"

namespace walnut::eval {

// Returns caveats that the scores alone might hide, as sentences, the most serious first.
std::vector<std::string> Warnings(const Evaluation& evaluation, const Settings& settings);

}  // namespace walnut::eval
