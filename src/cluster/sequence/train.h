// Fits the sequence model on many ranks, by delay-compensated asynchronous SGD. docs/cluster-sequence.md gives the
// design.
#pragma once

#include <optional>

#include "cluster/world.h"
#include "models/kind.h"

namespace walnut::cluster {

// Every rank must pass the same options.
struct SequenceOptions {
  CheckpointOptions checkpoint;              // Only the first rank touches the file. None is written on cancelling.
  std::optional<double> delay_compensation;  // See ParameterServer. Zero turns it off; unset means the default.
};

// Collective. `shard` has this rank's users, if any, and is otherwise the same on every rank. Returns what a fit in
// one process would: the chosen settings, the whole network, and the vectors of the shard's users.
models::FittedScorer FitSequence(const World& world, const models::ModelData& shard, const SequenceOptions& options);

}  // namespace walnut::cluster
