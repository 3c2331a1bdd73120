// Fits a next-item network to histories.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/kinds/sequence/histories.h"
#include "models/kinds/sequence/weights.h"
#include "walnut/train.h"

namespace walnut::models::sequence {

// A way to train. docs/sequence.md compares the two.
enum class Recipe {
  kGeneral,

  // For a small log of long histories. Its few events must teach the network lasting tastes, and are soon memorised.
  kSmallDense,
};

// These settings and the histories determine the result, on any number of threads. Where zero is allowed, it lets
// training choose a value that suits the histories.
struct TrainSettings {
  int factors = 64;

  int epochs = 0;  // Any number but zero is run in full, on all events.

  double learning_rate = 0.004;   // Adam's rate. It falls to zero over the closing epochs.
  std::optional<double> dropout;  // From 0 to below 1. If it is unset, training chooses it.
  int history_length = 50;        // Longer histories are trained on in windows of this many events.
  int batch_size = 0;             // In events.
  Softmax softmax = Softmax::kAuto;
  int negatives = 0;  // The number of candidates in a sampled softmax.
  uint64_t seed = 0;

  // These follow from the shape of the log, so a model need not record them.
  std::optional<Recipe> recipe;
  std::optional<double> look_ahead;  // The chance that a target moves on by one more event. See Batches.

  // Whether the last events of some histories are held out, and training continues while its predictions of them
  // improve. A few closing epochs then learn from all events. Requires that `epochs` is zero.
  std::optional<bool> stops_early;

  bool operator==(const TrainSettings&) const = default;
};

using Checkpoints = CheckpointOptions;

// How well the held-out events are predicted. The ranking leaves out the items that a history has only among its other
// events.
struct HeldOutScore {
  double hit_rate = 0;  // In lists of 10.
  double ndcg = 0;      // In lists of 100, which makes it steady enough for early stopping.
};

struct Epoch {
  double loss = 0;  // The mean cross-entropy. A sampled softmax computes it over the sample.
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

// Every item in the histories must be below `items`, and every type below `event_types`. If no history has two events,
// only the priors are learnt. Reports progress as the stage "training". Throws InvalidArgument, naming the step, if the
// loss overflows. Throws ResourceExhausted before it starts if the weights cannot fit in memory.
Training Train(const Histories& histories, int64_t items, int64_t event_types, const TrainSettings& settings,
               const Checkpoints& checkpoints = {});

}  // namespace walnut::models::sequence
