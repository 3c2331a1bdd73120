// Settings in units that mean the same on any log, so that one starting point suits all, and a choice made on a part of
// a log holds for the whole.
#pragma once

#include <cstdint>

#include "core/peers.h"
#include "data/interactions.h"
#include "walnut/settings.h"
#include "walnut/train.h"

namespace walnut::eval {

// The search starts here on every log. Both values are rules of thumb, with no measurement on record. They need only
// be roughly right, because the search first multiplies or divides each by 3 for as long as that helps.
inline constexpr double kStartingBalance = 7;
inline constexpr double kStartingShrinkage = 0.05;

struct Candidate {
  // Its unobserved weight and regularization stand only where they are fixed. Otherwise they follow from the next two.
  Settings settings;

  // The weight of all cells, as a multiple of that of the observed ones.
  double balance = kStartingBalance;

  // A row's ridge, as a share of its observed weight. A taste that explains less than this is shrunk away. Under
  // explicit feedback it is the regularization itself.
  double shrinkage = kStartingShrinkage;

  bool operator==(const Candidate&) const = default;
};

// The settings for `pairs`, to two digits, so that they can be typed again. What `fixed` gives stays as it is.
Settings Resolve(const Candidate& candidate, const data::Interactions& pairs, const TrainOptions& fixed,
                 const Peers& peers = kAlone);

// The size of a matrix, and what work on it costs. Work is in floating-point operations at the speed of a dense
// product; slower steps count for more.
struct Workload {
  double users = 0;
  double items = 0;
  double pairs = 0;

  double Epoch(int factors, Solver solver) const;
  double Ranking(int64_t users_ranked, int factors) const;

  // What the search may spend, and the final fit once more.
  double Budget(Effort effort) const;
};

// Peers have users of their own, and the same items. A log's events stand in for its pairs.
Workload WorkloadOf(const data::Interactions& pairs, const Peers& peers = kAlone);
Workload WorkloadOf(const data::EventLog& log, const Peers& peers = kAlone);

}  // namespace walnut::eval
