// The kinds of model that can be fitted on many ranks. walnut-cluster refuses any other.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "cluster/train.h"
#include "cluster/wals/checkpoint.h"
#include "cluster/world.h"
#include "models/kind.h"

namespace walnut::cluster {

// Everything that a fit on many ranks starts from. All members are borrowed.
struct ShardFit {
  const World& world;
  const models::ModelData& shard;  // This rank's users, and all items.
  const ClusterOptions& options;
  const CheckpointOptions& checkpoint;
  const Checkpoint* resumed = nullptr;  // Only for a kind that `fits_by_blocks`.
};

struct FittedShard {
  models::FittedScorer fitted;         // It scores this rank's users. Only the first rank's is sure to have all items.
  std::optional<int64_t> epoch_bytes;  // What all ranks send in one epoch, where the fit counts that.
};

struct ClusterKind {
  const models::KindDef* kind = nullptr;
  std::string_view checkpoint_format;  // Empty if the fit has no epochs to save.
  bool fits_by_blocks = false;         // Whether it takes --block-rows, and resumes from a Checkpoint.
  bool compensates_delay = false;      // Whether it takes --delay-compensation.

  // Collective: every rank must call it together.
  FittedShard (*fit)(const ShardFit& fit) = nullptr;
};

// Throws UsageError for a kind that the cluster cannot fit.
const ClusterKind& ClusterKindOf(const models::KindDef& kind);

}  // namespace walnut::cluster
