// What the blend has found out about its log. It decides which signals apply.
#pragma once

namespace walnut::models::blend {

// What the log's times can tell. Model files store these numbers.
enum class Timing {
  kNone,       // Nothing: there are no times, or too few users have two of them.
  kPositions,  // The order of each user's visits. A visit is the events of one timestamp.
  kDates,      // That order, and how long ago each visit was, on a clock that all users share.
};

struct Traits {
  Timing timing = Timing::kNone;
  double span = 1;            // Under kDates, how long the training log lasts, in microseconds.
  bool has_baskets = false;   // Whether a visit usually has several events.
  bool has_repeats = false;   // Whether users come back to their items often enough to learn from.
  bool has_features = false;  // Whether the model has features of its items.
  bool has_sequence = false;  // Whether the sequence model is one of the parts.

  bool has_order() const { return timing != Timing::kNone; }
  bool has_dates() const { return timing == Timing::kDates; }
};

}  // namespace walnut::models::blend
