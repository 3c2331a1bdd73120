// Fits a next-item network to histories.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/kinds/sequence/histories.h"
#include "models/kinds/sequence/weights.h"
#include "walnut/train.h"

namespace walnut::models::sequence {

// With the histories, these fix the result on any number of threads. Where zero is allowed, it means a choice to suit
// the histories.
struct TrainSettings {
  int factors = 64;

  // With zero, some histories' last events are held out, and training goes on while it predicts them better. A few
  // closing epochs then learn from all events. Any other number is run in full, on all events.
  int epochs = 0;

  double learning_rate = 0.004;   // Adam's. It falls to zero over the closing epochs.
  std::optional<double> dropout;  // From 0 to below 1. Without one, it is chosen.
  int history_length = 50;        // Longer histories are trained on in windows of this many events.
  int batch_size = 0;             // In events.
  Softmax softmax = Softmax::kAuto;
  int negatives = 0;  // The size of a sampled softmax's sample.
  uint64_t seed = 0;

  bool operator==(const TrainSettings&) const = default;
};

using Checkpoints = CheckpointOptions;

// How well the held-out events are predicted, among all items but the others that their history has had.
struct HeldOutScore {
  double hit_rate = 0;  // At 10.
  double ndcg = 0;      // At 100, which is steady enough to stop by.
};

struct Epoch {
  double loss = 0;  // The mean cross-entropy; under a sampled softmax, among the sample.
  double seconds = 0;
  std::optional<HeldOutScore> held_out;
};

struct Training {
  Weights weights;
  TrainSettings settings;  // With every choice filled in.
  std::vector<Epoch> epochs;
  int64_t held_out_events = 0;
};

// Throws InvalidArgument for a setting out of its range.
void Validate(const TrainSettings& settings);

// The histories' items are below `items`, and their types below `event_types`. If no history has two events, there is
// nothing to learn but the priors. Reports progress as the stage "training". Throws InvalidArgument, with the step, if
// the loss overflows, and ResourceExhausted before it starts if the weights cannot fit in memory.
Training Train(const Histories& histories, int64_t items, int64_t event_types, const TrainSettings& settings,
               const Checkpoints& checkpoints = {});

}  // namespace walnut::models::sequence
