// Parses the rules of a list, as the command, Python and the server spell them. Bad text throws a UsageError whose
// message says only what was expected, as in parse.h.
#pragma once

#include <string_view>

#include "walnut/features.h"
#include "walnut/model.h"

namespace walnut::jobs {

Condition ParseCondition(std::string_view text);  // "genre=jazz", "price<20" or "same:brand"
Cap ParseCap(std::string_view text);              // "brand=2"
Boost ParseBoost(std::string_view text);          // "brand=acme:3"
Feature ParseFeature(std::string_view text);      // "age=31"

// Whether the options have any filter or rule, and not only a length.
bool HasRules(const ListOptions& options);

}  // namespace walnut::jobs
