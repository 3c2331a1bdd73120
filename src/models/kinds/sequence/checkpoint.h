// Saves and restores a training in progress. The file holds the graph's variables, some of which record the position.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "models/kinds/sequence/train.h"
#include "walnut/graph.h"

namespace walnut::models::sequence {

struct Position {
  std::vector<Epoch> epochs;  // The finished epochs.
  Epoch current;              // The loss and time of the unfinished epoch so far.
  int64_t batch = 0;          // The index of the next batch in that epoch.
  int64_t steps = 0;          // The number of steps in all epochs together.
};

// Returns a hash of the histories and the settings, which tells whether a checkpoint belongs to this training.
uint64_t Fingerprint(const Histories& histories, int64_t items, int64_t event_types, const TrainSettings& settings);

// Returns the fingerprint that a checkpoint was saved with. Throws NotFound if there is no such file.
uint64_t FingerprintIn(const std::filesystem::path& file);

class Checkpointer {
 public:
  // Adds variables to the graph, which must outlive it.
  Checkpointer(Graph& graph, uint64_t fingerprint, int64_t most_epochs);

  void Save(const Position& position, const std::filesystem::path& file);

  // Throws as Checkpoints::resume says.
  Position Restore(const std::filesystem::path& file);

 private:
  Graph& graph_;
  uint64_t fingerprint_;
  Value counters_;  // int64: the epochs done, the batch and the steps.
  Value epochs_;    // float64: a row for each epoch, the current one included.
  Value new_counters_;
  Value new_epochs_;
  std::vector<Node> assignments_;
};

}  // namespace walnut::models::sequence
