// Saves and restores a WALS training between two epochs. The rows are in the order of the ids' hashes, so any number of
// ranks can resume from a checkpoint. docs/cluster.md describes the file.
#pragma once

#include <filesystem>
#include <vector>

#include "als/factorize.h"
#include "cluster/wals/factorization.h"
#include "cluster/world.h"
#include "io/safetensors.h"
#include "models/model_data.h"

namespace walnut::cluster {

inline constexpr io::FileFormat kWalsCheckpoint = {.name = "walnut wals checkpoint", .version = 1};

void SaveCheckpoint(const World& world, const models::ModelData& shard, Factorization& factors,
                    const std::vector<als::EpochRecord>& epochs, const std::filesystem::path& path);

// A checkpoint opened for resuming. Only the first rank reads the file.
class Checkpoint {
 public:
  // Throws NotFound if the file does not exist.
  Checkpoint(const World& world, std::filesystem::path path);

  // Returns the settings that the saved training had chosen.
  const Settings& settings() const { return settings_; }

  // Loads the factors, and returns the epochs that are done. Throws FailedPrecondition if the shard comes from another
  // log or has other settings. Only the number of epochs may differ, and it must cover those that are done.
  std::vector<als::EpochRecord> Restore(const models::ModelData& shard, Factorization& factors) const;

 private:
  void Scatter(std::string_view name, Matrix<float>& own) const;

  const World& world_;
  std::filesystem::path path_;
  std::optional<io::SafetensorsReader> file_;
  Settings settings_;
};

}  // namespace walnut::cluster
