// Settings in units that mean the same on any log. One starting point then suits all logs, and a choice made on part of
// a log holds for the whole.
#pragma once

#include <cstdint>

#include "core/peers.h"
#include "data/interactions.h"
#include "models/tuning.h"
#include "walnut/settings.h"
#include "walnut/train.h"

namespace walnut::models {

// The search starts here on every log. Both values are rules of thumb, with no measurement on record. They need only
// be roughly right, because the search first multiplies or divides each by 3 for as long as that helps.
inline constexpr double kStartingBalance = 7;
inline constexpr double kStartingShrinkage = 0.05;

struct Candidate {
  // The unobserved weight and the regularization here count only if the caller gave them. Otherwise they follow from
  // `balance` and `shrinkage`.
  Settings settings;

  // The weight of all cells, as a multiple of the weight of the observed cells.
  double balance = kStartingBalance;

  // A row's ridge, as a share of its observed weight. A taste that explains less than this is shrunk away. Under
  // explicit feedback it is the regularization itself.
  double shrinkage = kStartingShrinkage;

  bool operator==(const Candidate&) const = default;
};

// Rounds to two significant digits.
double TwoDigits(double value);

// Returns the settings for `pairs`, rounded to two digits so that they can be typed again. A setting that `fixed` gives
// stays as it is.
Settings Resolve(const Candidate& candidate, const data::Interactions& pairs, const TrainOptions& fixed,
                 const Peers& peers = kAlone);

// The costs of work, in floating-point operations at the speed of a dense product. Slower steps count for more.
double EpochCost(const LogSize& size, int factors, Solver solver);
double RankingCost(const LogSize& size, int64_t users_ranked, int factors);

// Returns what the search may spend, in the same unit. The final fit may spend as much again.
double SearchBudget(const LogSize& size, Effort effort);

}  // namespace walnut::models
