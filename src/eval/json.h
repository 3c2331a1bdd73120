#pragma once

#include <string>
#include <string_view>

#include "walnut/evaluate.h"

namespace walnut::eval {

// Returns the JSON object that an evaluation has under each key "lead".
std::string LeadJson(const Lead& lead, std::string_view metric);

}  // namespace walnut::eval
