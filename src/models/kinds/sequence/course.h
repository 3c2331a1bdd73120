// The parts of a training that one process and a cluster's trainers share. Each of them adds its own optimiser and
// loop.
#pragma once

#include <cstdint>
#include <vector>

#include "models/kinds/sequence/batches.h"
#include "models/kinds/sequence/checkpoint.h"
#include "models/kinds/sequence/held_out.h"
#include "models/kinds/sequence/network.h"
#include "models/kinds/sequence/schedule.h"

namespace walnut::models::sequence {

// The counts that a trainer needs of the whole log. The censuses of a log's parts add up to the census of the log.
struct Census {
  Census(const Histories& histories, int64_t items, const HeldOut& held_out);

  int64_t targets;
  int64_t held_out_events;
  std::vector<int64_t> counts;  // Each item's number of events, without the held-out ones.
};

// Throws ResourceExhausted unless there is memory for `copies` copies of the embeddings and for one step.
void RequireMemoryFor(const TrainSettings& chosen, int64_t items, double copies);

class Course {
 public:
  // Borrows `held_out` and the arrays of the histories, which may be only a part of the log. `settings` must be the
  // result of Chosen for the whole log.
  Course(const Histories& histories, const Architecture& architecture, const TrainSettings& settings,
         const HeldOut& held_out, const Census& census);

  const Schedule& schedule() const { return schedule_; }
  const HeldOut& held_out() const { return held_out_; }
  Network& network() { return network_; }

  // Returns the network's gradients, clipped by their global norm.
  const std::vector<Gradient>& gradients() const { return gradients_; }

  // Returns the batches of the current epoch. Each trainer gets its own seed, and so draws different candidates.
  Batches Deal(const Position& position, int64_t trainer = 0) const;

  // Returns the learning rate for one of those batches.
  float RateAt(const Position& position, const Batches& batches, int64_t batch) const;

  // Progress is counted in ticks. These return the total, or zero if it is unknown, and the ticks done before a batch.
  int64_t total_ticks() const;
  static int64_t TicksAt(const Position& position, const Batches& batches, int64_t batch);

  // These throw InvalidArgument, with the step, if the training has overflowed or diverged.
  void CheckLoss(double loss, int64_t step) const;
  Weights Export(const Position& position) const;
  Training Finish(const Position& position) const;

 private:
  Error Overflow(std::string_view what, int64_t step) const;

  Histories histories_;
  Architecture architecture_;
  TrainSettings settings_;
  const HeldOut& held_out_;
  int64_t held_out_events_;  // Counted over the whole log.
  Schedule schedule_;
  std::vector<float> priors_;
  CandidateSampler sampler_;
  Network network_;
  std::vector<Gradient> gradients_;
};

}  // namespace walnut::models::sequence
