// The choices that training makes for itself: any unset settings, the number of epochs, and the learning rate's decay.
#pragma once

#include <cstdint>
#include <span>

#include "core/function_ref.h"
#include "models/kinds/sequence/train.h"

namespace walnut::models::sequence {

inline constexpr int kMostFactors = 4096;

// What the automatic choices depend on.
struct LogShape {
  int64_t targets = 0;    // The number of events to predict.
  int64_t histories = 0;  // The number of histories that have any of those.
  int64_t items = 0;
};

LogShape ShapeOf(const Histories& histories, int64_t items);

// Returns `settings` with every automatic choice made, except the epochs.
TrainSettings Chosen(TrainSettings settings, const LogShape& shape);

// Returns the choices with which to resume from the checkpoint that has the fingerprint `stored`. The first release
// trained every log by the general recipe, and its checkpoints go on that way.
TrainSettings ChosenToResume(const TrainSettings& settings, const LogShape& shape, uint64_t stored,
                             FunctionRef<uint64_t(const TrainSettings&)> fingerprint_of);

// Training that stops early has two phases. It searches, at the full learning rate, for as long as the held-out score
// rises. It then closes with a few epochs on all events, while the rate falls to zero. That decay gains more than going
// back to the best epoch would, and needs no copy of the weights.
//
// Every method's result follows from the finished epochs, so a checkpoint need not store the schedule.
class Schedule {
 public:
  // `settings` must be a result of Chosen.
  Schedule(const TrainSettings& settings, int64_t targets, bool has_held_out);

  int64_t most_epochs() const { return most_searching_ > 0 ? WithClosing(most_searching_) : fixed_epochs_; }

  // These tell whether the epoch that follows `done` belongs to the search, and whether no epoch follows at all.
  bool IsSearching(std::span<const Epoch> done) const;
  bool IsOver(std::span<const Epoch> done) const;

  // Returns the multiplier of the learning rate, `fraction` of the way through the epoch that follows `done`.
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
