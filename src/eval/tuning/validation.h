// The part of a training log on which settings are compared.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/event_log.h"
#include "data/interactions.h"
#include "walnut/model.h"
#include "walnut/train.h"

namespace walnut::eval {

// How far ahead a score must be to count.
struct Margin {
  double errors = 0;  // Standard errors of the paired difference.
  double share = 0;   // Of the other score. A warm start gains a little from its further epochs alone.
};

// One result for each scored user. Higher is better.
struct Score {
  std::vector<double> by_user;
  double mean = 0;

  bool Beats(const Score& other, Margin margin) const;
};

// The share of its users to which a log of this many events is cut.
double SampleShare(double events, Effort effort);

// Whether a user is drawn depends on the seed and the id alone.
data::EventLog SampleOfUsers(const data::EventLog& log, double share, uint64_t seed);

enum class Holdout { kLatest, kLast, kRandomBaskets, kRandomPairs };

class Validation {
 public:
  // Nothing, if no way of holding events out leaves enough users to score. The events are those of `share` of the
  // users.
  static std::optional<Validation> Make(const data::EventLog& events, double share, const Settings& settings,
                                        const TrainOptions& options);

  // What a trial is fitted on.
  const data::EventLog& events() const { return events_; }

  bool is_by_time() const { return way_ == Holdout::kLatest; }
  int64_t users() const { return std::ssize(users_); }
  std::string metric() const;
  std::string Describe() const;

  // `model` is fitted on events().
  Score Measure(const Model& model) const;

  // That of the better popularity, or of the biases.
  Score MeasureBaseline(const Model& model) const;

  // A score's mean, in the unit of metric().
  double Shown(const Score& score) const;

 private:
  Validation(const data::EventLog& log, const Settings& settings, Holdout way, double fraction, double user_share);

  void KeepUsers(int64_t most, uint64_t seed);
  Score MeasureLists(const Rankings& lists) const;
  template <typename Predict>
  Score MeasureRatings(const Predict& predict) const;

  Holdout way_;
  double held_share_ = 0;
  double user_share_;
  bool is_ratings_;
  data::EventLog events_;

  // The users who have events on both sides, and the held-out pairs of each that are new to them.
  std::vector<int32_t> users_;
  std::vector<std::vector<int32_t>> items_;
  std::vector<std::vector<float>> ratings_;
};

}  // namespace walnut::eval
