#pragma once

#include <span>

#include "jobs/options.h"

namespace walnut::jobs {

// Every option, by groups in the order of OptionGroup. A name is unique among the groups of any one job.
std::span<const Option> OptionTable();

}  // namespace walnut::jobs
