// Settings, spelled as the options that give them.
#pragma once

#include <string>
#include <vector>

#include "jobs/options.h"
#include "walnut/settings.h"

namespace walnut::jobs {

struct Spelled {
  const Option* option;
  std::string text;  // Options::Set reads it back exactly.
};

// Every setting that matters to this kind of model.
std::vector<Spelled> Spell(const Settings& settings);

// The flags with which `walnut train` fits the same model again without a search: "--no-tune --factors 96 ...".
std::string RepeatFlags(const Settings& settings);

}  // namespace walnut::jobs
