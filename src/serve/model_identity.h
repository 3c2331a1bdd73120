#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

#include "walnut/model.h"

namespace walnut::serve {

// The file that a served model came from. Live changes to the model leave this as it is.
struct ModelIdentity {
  uint64_t fingerprint = 0;  // Is equal for files with the same bytes.
  int64_t written = 0;       // Its modification time, in microseconds since 1970. Its bytes hold no clock time.
};

struct LoadedModel {
  Model model;
  ModelIdentity identity;
};

// Returns the 16 hexadecimal digits by which answers, metrics and the log name a model.
inline std::string SpellFingerprint(uint64_t fingerprint) { return fmt::format("{:016x}", fingerprint); }

}  // namespace walnut::serve
