#pragma once

#include <string>
#include <vector>

#include "walnut/evaluate.h"
#include "walnut/settings.h"

namespace walnut::eval {

// What the scores alone might hide from their reader, the gravest first.
std::vector<std::string> Warnings(const Evaluation& evaluation, const Settings& settings);

}  // namespace walnut::eval
