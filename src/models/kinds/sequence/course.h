// All of a training but its optimiser and its loop, which one process and a cluster's trainers each bring themselves.
#pragma once

#include <cstdint>
#include <vector>

#include "models/kinds/sequence/batches.h"
#include "models/kinds/sequence/checkpoint.h"
#include "models/kinds/sequence/held_out.h"
#include "models/kinds/sequence/network.h"
#include "models/kinds/sequence/schedule.h"

namespace walnut::models::sequence {

// What a trainer must know of the whole log. The censuses of a log's parts add up to that of the log.
struct Census {
  Census(const Histories& histories, int64_t items, const HeldOut& held_out);

  int64_t targets;
  int64_t held_out_events;
  std::vector<int64_t> counts;  // Each item's events, less those held out.
};

// Throws ResourceExhausted unless there is room for so many copies of the embeddings, and for a step.
void RequireMemoryFor(const TrainSettings& chosen, int64_t items, double copies);

class Course {
 public:
  // Borrows `held_out` and the arrays of the histories, which may be a part of the log. The settings are Chosen for the
  // whole.
  Course(const Histories& histories, const Architecture& architecture, const TrainSettings& settings,
         const HeldOut& held_out, const Census& census);

  const Schedule& schedule() const { return schedule_; }
  const HeldOut& held_out() const { return held_out_; }
  Network& network() { return network_; }

  // The network's, clipped.
  const std::vector<Gradient>& gradients() const { return gradients_; }

  // The current epoch. Each trainer draws other candidates.
  Batches Deal(const Position& position, int64_t trainer = 0) const;

  // The learning rate for one of them.
  float RateAt(const Position& position, const Batches& batches, int64_t batch) const;

  // A Stage's total, or zero if that is unknown; and its share that is done before this batch.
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
  int64_t held_out_events_;  // In the whole log.
  Schedule schedule_;
  std::vector<float> priors_;
  CandidateSampler sampler_;
  Network network_;
  std::vector<Gradient> gradients_;
};

}  // namespace walnut::models::sequence
