#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "als/factorize.h"
#include "cluster/wals/checkpoint.h"
#include "cluster/world.h"
#include "models/model_data.h"
#include "walnut/train.h"

namespace walnut::cluster {

struct WalsOptions {
  int64_t block_rows = 0;  // See FactorizationOptions.
  CheckpointOptions checkpoint;
  const Checkpoint* resumed = nullptr;
  std::function<void(std::string_view)> say;  // Receives a line for each epoch.
};

struct WalsRecord {
  std::vector<als::EpochRecord> epochs;
  int64_t epoch_bytes = 0;  // The bytes that this rank sends in one epoch.
};

// Fits implicit feedback or ratings. Stores in each rank's shard the factors of its users, and in the first rank's
// shard also those of all items. Collective.
WalsRecord FitWals(const World& world, models::ModelData& shard, const WalsOptions& options);

}  // namespace walnut::cluster
