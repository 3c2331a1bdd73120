// Holds out part of a training log, and scores candidate settings on it.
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

// The lead that a score needs to count as better. It must exceed both of these.
struct Margin {
  double errors = 0;  // A number of standard errors of the paired difference.
  double share = 0;   // A share of the other score, since a warm start gains a little just from its extra epochs.
};

// One result for each scored user. Higher is better.
struct Score {
  std::vector<double> by_user;
  double mean = 0;

  bool Beats(const Score& other, Margin margin) const;
};

// Returns the share of users to sample from a log with this many events.
double SampleShare(double events, Effort effort);

// Returns the events of a random `share` of the users. Whether a user is drawn depends only on the seed and the id.
data::EventLog SampleOfUsers(const data::EventLog& log, double share, uint64_t seed);

enum class Holdout { kLatest, kLast, kRandomBaskets, kRandomPairs };

class Validation {
 public:
  // Returns nullopt if no way of holding events out leaves enough users to score. `share` is the share of the log's
  // users that `events` covers.
  static std::optional<Validation> Make(const data::EventLog& events, double share, const Settings& settings,
                                        const TrainOptions& options);

  // Returns the events that are not held out, on which trials are fitted.
  const data::EventLog& events() const { return events_; }

  bool is_by_time() const { return way_ == Holdout::kLatest; }
  int64_t users() const { return std::ssize(users_); }
  std::string metric() const;
  std::string Describe() const;

  // Scores a model on the held-out events. `model` must have been fitted on events().
  Score Measure(const Model& model) const;

  // Scores the baseline: the better of all-time and recent popularity, or for ratings, the biases.
  Score MeasureBaseline(const Model& model) const;

  // Returns a score's mean in the unit of metric().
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

  // The users who have both training and held-out events, and for each the held-out pairs that are new to that user.
  std::vector<int32_t> users_;
  std::vector<std::vector<int32_t>> items_;
  std::vector<std::vector<float>> ratings_;
};

}  // namespace walnut::eval
