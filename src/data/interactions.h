// Sums the events of each (user, item) pair into a sparse matrix, and computes the pairs' training weights.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/buffer.h"
#include "data/event_log.h"
#include "data/tallies.h"
#include "walnut/settings.h"

namespace walnut::data {

// The matrix of users by items, in compressed sparse rows. Copies share the arrays, which may lie in a mapped file.
struct Interactions {
  int32_t item_count = 0;
  SharedArray<int64_t> offsets;  // User u has the pairs [offsets[u], offsets[u + 1]).
  SharedArray<int32_t> items;    // Ascending within a user.
  SharedArray<float> strengths;  // PairSum::strength of each pair. If empty, every strength is 1.
  SharedArray<int64_t> times;    // The time of each pair's latest event. Empty if the log has no times.
  int64_t latest_time = 0;       // The time of the log's last event. A pair's age is measured from it.
  int64_t cancelled_pairs = 0;   // How many pairs were left out because returns cancelled them.
  Tallies tallies;               // Those of the pairs with PairSum::needs_tally, which include the cancelled ones.

  int32_t user_count() const { return offsets.empty() ? 0 : static_cast<int32_t>(offsets.size() - 1); }
  int64_t size() const { return static_cast<int64_t>(items.size()); }
  float strength(int64_t pair) const { return strengths.empty() ? 1.0F : strengths[pair]; }
  int64_t time(int64_t pair) const { return times.empty() ? 0 : times[pair]; }
  std::span<const int32_t> ItemsOf(int32_t user) const {
    return items.span().subspan(offsets[user], offsets[user + 1] - offsets[user]);
  }

  // Returns the index of the pair. The user may lie past the last.
  std::optional<int64_t> Find(int32_t user, int32_t item) const;
};

// The value of Tally::logged for a pair whose events all came from journals.
inline constexpr int64_t kNeverLogged = kMinTime - 1;

// Adds up the events of one pair, which may come in any order of time. Uses the settings' feedback and half-life.
class PairSum {
 public:
  explicit PairSum(const Settings& settings)
      : half_life_seconds_(settings.half_life_seconds), is_rating_(settings.feedback == Feedback::kExplicit) {}

  // Starts from all that the matrix holds of a pair, which may be nothing. The user may lie past the last.
  PairSum(const Settings& settings, const Interactions& pairs, int32_t user, int32_t item);

  // `time` is 0 in a log without times.
  void Add(float value, int64_t time, bool is_from_journal = false);

  // The rule for repeated events, which updates and the server share. It applies only where both the sum and the event
  // have times. A file's event is a repeat unless it is later than all of the pair's. A journal's position already
  // tells its own repeats, so its event is one only if a file may have had it too.
  bool Holds(int64_t time, bool is_from_journal) const {
    return has_event_ && time <= (is_from_journal ? logged_ : latest_);
  }

  // Returns Σ value·2^(−(latest − time) / half-life), or 0 if that is negative. Under explicit feedback it returns the
  // latest rating; of several at the same time, the last one added counts.
  float strength() const;
  int64_t latest() const { return latest_; }

  // Whether the pair has a negative event (a return), and its values sum to 0 or less before decay. Ratings never
  // cancel.
  bool cancelled() const;
  bool has_event() const { return has_event_; }
  bool has_return() const { return returned_ > 0; }

  // Whether the sum differs from that of a file's one event with the same strength and time.
  bool needs_tally() const;
  Tally tally() const;

 private:
  double half_life_seconds_;
  bool is_rating_;
  bool has_event_ = false;
  double gained_ = 0;
  double returned_ = 0;
  double faded_sum_ = 0;
  int64_t latest_ = 0;
  int64_t logged_ = kNeverLogged;
};

// Builds the matrix in parallel. It has a row for each of the log's users and a column for each of its items, even
// those with no pair. Throws InvalidArgument for a half-life without times, or explicit feedback without values.
Interactions BuildInteractions(const EventLog& log, const Settings& settings = {});

// Counts the distinct pairs, including cancelled ones.
int64_t CountPairs(const EventLog& log);

// Returns the weight of a pair whose latest event is `age` microseconds old. With d = 2^(−age / half-life), it is d,
// log2(1 + strength·d) or strength·d, depending on the settings' weighting. A rating's weight is d.
float PairWeight(float strength, int64_t age, const Settings& settings);

// Returns each pair's weight at the matrix's latest time, or an empty buffer if the settings make every weight 1.
Buffer<float> PairWeights(const Interactions& interactions, const Settings& settings);

}  // namespace walnut::data
