// A model's settings, spelled as the options that give them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "models/kind.h"
#include "walnut/model.h"
#include "walnut/settings.h"

namespace walnut::jobs {

struct SpelledSetting {
  std::string_view name;  // The name of its option.
  std::string text;       // Options::Set reads this back exactly.
  bool is_number = false;
};

// Returns every setting that matters to this kind of model, except those that were left for the fit to choose.
std::vector<SpelledSetting> Spell(const Settings& settings);

// Returns the flags that ask for the kind, such as "--model popular". The default kind needs none.
std::string SelectingFlags(const models::KindDef& kind);

// Returns the flags with which `walnut train` fits the same model again without a search: "--no-tune --factors 96 ...".
std::string RepeatFlags(const ModelInfo& model);

}  // namespace walnut::jobs
