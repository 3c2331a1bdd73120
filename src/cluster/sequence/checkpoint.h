// The servers' variables in one file, which only the first rank touches. It holds whole tables, as a single server
// would have them, so it suits any number of ranks.
#pragma once

#include <cstdint>
#include <filesystem>

#include "cluster/sequence/server.h"
#include "cluster/sequence/striping.h"
#include "cluster/world.h"
#include "models/kinds/sequence/checkpoint.h"

namespace walnut::cluster {

// Both operations are collective, and need the servers at rest.
struct ServerCheckpoint {
  void Save(const models::sequence::Position& position) const;

  // Throws as CheckpointOptions::resume says.
  models::sequence::Position Restore() const;

  const World& world;
  ParameterServer& server;
  Striping striping;
  std::filesystem::path file;
  uint64_t fingerprint = 0;
  int64_t most_epochs = 0;
};

}  // namespace walnut::cluster
