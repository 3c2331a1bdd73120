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
  int64_t block_rows = 0;  // See Factorization.
  CheckpointOptions checkpoint;
  const Checkpoint* resumed = nullptr;
  std::function<void(std::string_view)> say;  // Gets a line for each epoch.
};

struct WalsRecord {
  std::vector<als::EpochRecord> epochs;
  int64_t epoch_bytes = 0;  // What this rank sends in one.
};

// Gives the shard its users' factors, and the first rank's shard those of all items.
WalsRecord FitWals(const World& world, models::ModelData& shard, const WalsOptions& options);

}  // namespace walnut::cluster
