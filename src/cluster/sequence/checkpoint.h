// Saves the parameter servers' variables in one file, which only the first rank touches. The file holds whole tables,
// as a single server would have them, so any number of ranks can resume from it.
#pragma once

#include <cstdint>
#include <filesystem>

#include "cluster/sequence/server.h"
#include "cluster/sequence/striping.h"
#include "cluster/world.h"
#include "models/kinds/sequence/checkpoint.h"

namespace walnut::cluster {

// Both operations are collective, and may only be called between rounds, while the servers are idle.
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
