#pragma once

#include <string>
#include <string_view>

#include "walnut/evaluate.h"

namespace walnut::eval {

// The object that an evaluation's JSON has under each "lead".
std::string LeadJson(const Lead& lead, std::string_view metric);

}  // namespace walnut::eval
