#pragma once

#include <span>

#include "jobs/options.h"

namespace walnut::jobs {

// Returns every option, grouped in the order of OptionGroup. No job has two options with the same name.
std::span<const Option> OptionTable();

}  // namespace walnut::jobs
