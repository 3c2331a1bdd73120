// The choices that are left to training: its settings, how long it goes on, and at what rate.
#pragma once

#include <cstdint>
#include <span>

#include "models/kinds/sequence/train.h"

namespace walnut::models::sequence {

// Fills in every choice but the epochs. `targets` is the number of events to predict.
TrainSettings Chosen(TrainSettings settings, int64_t targets, int64_t items);

// Training searches at the full learning rate while the held-out score rises, and then closes on all events at a rate
// that falls to zero. The fall gains more than going back to the best epoch would, and needs no copy of the weights.
//
// Every answer follows from the epochs that are done, so a checkpoint needs nothing else.
class Schedule {
 public:
  // The settings are Chosen.
  Schedule(const TrainSettings& settings, int64_t targets, bool has_held_out);

  int64_t most_epochs() const { return most_searching_ > 0 ? WithClosing(most_searching_) : fixed_epochs_; }

  // Both are about the epoch after those that are done.
  bool IsSearching(std::span<const Epoch> done) const;
  bool IsOver(std::span<const Epoch> done) const;

  // The share of the learning rate, `fraction` of the way through that epoch.
  double RateAt(std::span<const Epoch> done, double fraction) const;

 private:
  static int64_t WithClosing(int64_t searching);
  static int64_t Searched(std::span<const Epoch> done);
  int64_t Total(std::span<const Epoch> done) const;

  int64_t fixed_epochs_ = 0;
  int64_t most_searching_ = 0;
  int64_t patience_ = 0;
};

}  // namespace walnut::models::sequence
