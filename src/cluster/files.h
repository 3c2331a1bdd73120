// Saves files whose tensors are divided among the ranks. The first rank writes through an io::AtomicFile, a few
// megabytes at a time. The file is therefore complete or absent even if a rank is lost, and no rank needs memory for
// all of it.
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "cluster/world.h"
#include "io/safetensors.h"
#include "models/model_data.h"

namespace walnut::cluster {

// Saves the first rank's `file`. Each tensor named in `joined` is saved as all ranks' rows, in the order of the ranks.
void SaveJoined(const World& world, io::SafetensorsWriter file, const std::set<std::string>& joined,
                const std::filesystem::path& path);

// Saves one model with the users of all ranks. Everything that is not about a user comes from the first rank's shard.
void SaveModel(const World& world, models::ModelData shard, const std::filesystem::path& path);

}  // namespace walnut::cluster
