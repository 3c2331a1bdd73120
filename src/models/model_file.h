#pragma once

#include "io/safetensors.h"

namespace walnut::models {

// docs/model-file.md describes it.
inline constexpr io::FileFormat kModelFormat = {.name = "walnut model", .version = 1};

}  // namespace walnut::models
