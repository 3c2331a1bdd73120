#include "models/kinds/alternating/candidate.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <string>

namespace walnut::models {
namespace {

// The cost model, in floating-point operations at the speed of a dense product. A leading term follows from its
// algorithm, but the coefficients are rules of thumb, with no measurement on record. They decide how many trials a
// search affords, so changing one can change the settings that a seed gives.
constexpr double kExactRowOverhead = 64;  // Solving a row's system costs k² (k + this).
constexpr double kExactEntryCost = 4;     // Adding a pair to its two systems costs this · k (k + the overhead).
constexpr double kExactEntryOverhead = 16;
constexpr double kRotationCost = 5;       // Conjugate gradients: a row's rotations and Gramian cost this · k².
constexpr double kSweepRowCost = 600;     // Its steps cost this · k,
constexpr double kSweepEntryCost = 60;    // and this · k more for each pair.
constexpr double kEigenvectorCost = 250;  // Diagonalising an epoch's two Gramians costs this · k³.
constexpr double kScoreOverhead = 8;      // Scoring an item for a user costs 2 (k + this).
constexpr double kListCost = 2e6;         // Selecting and measuring one user's list costs this.

// The budget at normal effort has a floor, so that a small log gets a full search, and grows with the log. These too
// are rules of thumb. A row's part is kept low to limit the search on sparse logs, which have many rows for their
// pairs.
constexpr double kBudgetFloor = 1e11;
constexpr double kBudgetPerRow = 7e6;
constexpr double kBudgetPerPair = 9e5;

// Past the first million, pairs add less. That keeps a large log's whole training within the time of one ordinary fit
// by another tool.
constexpr double kManyPairs = 1e6;
constexpr double kBudgetPerFurtherPair = 2.2e5;

// These multiples of that budget are what docs/tuning.md promises for --effort.
constexpr double kQuickEffort = 0.25;
constexpr double kThoroughEffort = 6;

double TotalWeight(const data::Interactions& pairs, const Settings& settings) {
  const Buffer<float> weights = data::PairWeights(pairs, settings);
  return weights.empty() ? static_cast<double>(pairs.size()) : std::accumulate(weights.begin(), weights.end(), 0.0);
}

}  // namespace

// Going through text gives exactly the number that those digits give as a flag.
double TwoDigits(double value) {
  const std::string text = fmt::format("{:.1e}", std::clamp(value, 1e-12, 1e12));
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

Settings Resolve(const Candidate& candidate, const data::Interactions& pairs, const TrainOptions& fixed,
                 const Peers& peers) {
  Settings settings = candidate.settings;
  if (settings.feedback == Feedback::kExplicit) {
    if (!fixed.regularization) settings.regularization = TwoDigits(candidate.shrinkage);
    return settings;
  }
  const LogSize size = SizeOf(pairs, peers);
  const double side = std::sqrt(size.users * size.items);
  const double row_entries = size.pairs / side;
  const double row_weight = peers.Sum(TotalWeight(pairs, settings)) / side;
  if (!fixed.unobserved_weight) settings.unobserved_weight = TwoDigits(candidate.balance * row_weight / side);
  if (!fixed.regularization) {
    const double scale = std::pow(row_entries + settings.unobserved_weight * side, settings.frequency_scaling);
    settings.regularization = TwoDigits(candidate.shrinkage * row_weight / scale);
  }
  return settings;
}

double EpochCost(const LogSize& size, int factors, Solver solver) {
  const auto [users, items, pairs] = size;
  const double k = factors;
  const double rows = users + items;
  if (solver == Solver::kExact) {
    return rows * k * k * (k + kExactRowOverhead) + pairs * kExactEntryCost * k * (k + kExactEntryOverhead);
  }
  return rows * k * (kRotationCost * k + kSweepRowCost) + pairs * k * kSweepEntryCost + k * k * k * kEigenvectorCost;
}

double RankingCost(const LogSize& size, int64_t users_ranked, int factors) {
  return static_cast<double>(users_ranked) * (size.items * 2 * (factors + kScoreOverhead) + kListCost);
}

double SearchBudget(const LogSize& size, Effort effort) {
  const double first_pairs = std::min(size.pairs, kManyPairs);
  const double normal = kBudgetFloor + kBudgetPerRow * (size.users + size.items) + kBudgetPerPair * first_pairs +
                        kBudgetPerFurtherPair * (size.pairs - first_pairs);
  return normal * (effort == Effort::kQuick ? kQuickEffort : effort == Effort::kThorough ? kThoroughEffort : 1);
}

}  // namespace walnut::models
