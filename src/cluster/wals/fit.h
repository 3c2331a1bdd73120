#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "cluster/wals/checkpoint.h"
#include "cluster/world.h"
#include "models/kinds/alternating/fit.h"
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
  models::FittedScorer fitted;
  int64_t epoch_bytes = 0;  // The bytes that this rank sends in one epoch.
};

// Fits implicit feedback or ratings. Each rank's scorer has the factors of its own users, and the first rank's also has
// those of all items. Collective.
WalsRecord FitWals(const World& world, const models::ModelData& shard, const models::AlternatingPlan& plan,
                   const WalsOptions& options);

}  // namespace walnut::cluster
