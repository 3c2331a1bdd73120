// The matrix of users by items, in which each pair's events are summed, and the weights that follow from it.
#pragma once

#include <cstdint>
#include <span>

#include "core/buffer.h"
#include "data/event_log.h"
#include "walnut/settings.h"

namespace walnut::data {

// Compressed sparse rows, one for each user. Copies share the arrays, which may lie in a mapped file.
struct Interactions {
  int32_t item_count = 0;
  SharedArray<int64_t> offsets;  // User u has the pairs [offsets[u], offsets[u + 1]).
  SharedArray<int32_t> items;    // Ascending within a user.
  SharedArray<float> strengths;  // See PairSum. Empty means that all are 1.
  SharedArray<int64_t> times;    // Of each pair's latest event. Empty if the log has no times.
  int64_t latest_time = 0;       // Of the whole log: the moment at which weights are taken.
  int64_t cancelled_pairs = 0;   // Left out, because returns cancelled them.

  int32_t user_count() const { return offsets.empty() ? 0 : static_cast<int32_t>(offsets.size() - 1); }
  int64_t size() const { return static_cast<int64_t>(items.size()); }
  float strength(int64_t pair) const { return strengths.empty() ? 1.0F : strengths[pair]; }
  int64_t time(int64_t pair) const { return times.empty() ? 0 : times[pair]; }
  std::span<const int32_t> ItemsOf(int32_t user) const {
    return items.span().subspan(offsets[user], offsets[user + 1] - offsets[user]);
  }
};

// Adds up the events of one pair, in any order of time. A stored pair merges with later events as if it were one
// event of its strength at its time. Uses the settings' feedback and half-life.
class PairSum {
 public:
  explicit PairSum(const Settings& settings)
      : half_life_seconds_(settings.half_life_seconds), is_rating_(settings.feedback == Feedback::kExplicit) {}

  // `time` is 0 in a log without times.
  void Add(float value, int64_t time);

  // Σ value·2^(−(latest − time) / half-life), and at least 0. Under explicit feedback it is the latest rating, and of
  // several at one time the last that was added.
  float strength() const;
  int64_t latest() const { return latest_; }

  // Whether the pair has a negative event and a plain sum of 0 or less. Ratings never cancel.
  bool cancelled() const;

 private:
  double half_life_seconds_;
  bool is_rating_;
  bool has_event_ = false;
  double gained_ = 0;
  double returned_ = 0;
  double faded_sum_ = 0;
  int64_t latest_ = 0;
};

// In parallel. There is a row for each of the log's users and a column for each of its items, with or without a pair.
// Throws InvalidArgument for a half-life without times, or explicit feedback without values.
Interactions BuildInteractions(const EventLog& log, const Settings& settings = {});

// The distinct pairs, cancelled or not.
int64_t CountPairs(const EventLog& log);

// The weight of a pair whose latest event is `age` microseconds old. With d = 2^(−age / half-life), it is d,
// log2(1 + strength·d) or strength·d, as the settings' weighting says. A rating's weight is d.
float PairWeight(float strength, int64_t age, const Settings& settings);

// The weight of each pair at the matrix's latest time, or nothing if the settings make them all 1.
Buffer<float> PairWeights(const Interactions& interactions, const Settings& settings);

}  // namespace walnut::data
