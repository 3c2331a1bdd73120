// The options that are made from the kinds of model and their tables of settings.
#pragma once

#include <vector>

#include "jobs/options.h"

namespace walnut::jobs {

// Returns --model, whose choices are the kinds' names.
Option ModelOption();

// Returns an option for each setting of any kind, and those for checkpoints.
std::vector<Option> SettingOptions();

}  // namespace walnut::jobs
