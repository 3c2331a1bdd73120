// Files whose tensors lie across the ranks. The first rank writes one through an io::AtomicFile, a few megabytes at a
// time, so it is whole or absent whichever rank is lost, and no rank needs room for it.
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "cluster/world.h"
#include "io/safetensors.h"
#include "models/model_data.h"

namespace walnut::cluster {

// Saves the first rank's `file`, in which each of the `joined` tensors has the rows of every rank's in turn.
void SaveJoined(const World& world, io::SafetensorsWriter file, const std::set<std::string>& joined,
                const std::filesystem::path& path);

// Saves the model of all ranks' users. What is not about a user comes from the first rank's shard.
void SaveModel(const World& world, models::ModelData shard, const std::filesystem::path& path);

}  // namespace walnut::cluster
