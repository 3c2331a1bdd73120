#include "serve/measure/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace walnut::serve {
namespace {

constexpr double kErrorRate = 0.05;
constexpr double kNormalQuantile = 1.959964;  // A standard normal lies further from zero than this at that rate.

// The running interval is tuned for differences of about this share of the rate. Any value would keep its promise.
constexpr double kLikelyLift = 0.25;

// Keeps the intervals finite if all users have the same rate.
constexpr double kLeastVariance = 1e-12;

// Returns the half-width at which the normal mixture of likelihood ratios reaches 1 / kErrorRate. That mixture is a
// martingale, so by Ville's inequality it ever gets there with a probability of at most kErrorRate.
double RunningMargin(double variance, double prior_variance) {
  const double information = prior_variance / variance;
  return std::sqrt(variance * (1 + 1 / information) * (std::log1p(information) - 2 * std::log(kErrorRate)));
}

}  // namespace

void Rates::Add(int64_t successes, int64_t answers) {
  if (answers <= 0) return;
  ++users;
  if (successes <= 0) return;
  const double rate = static_cast<double>(successes) / answers;
  ++users_with_success;
  sum += rate;
  sum_of_squares += rate * rate;
}

double Rates::variance() const { return (sum_of_squares - sum * mean()) / (users - 1); }

std::string_view Name(TrialVerdict verdict) {
  constexpr std::array<std::string_view, 4> kNames = {"too early", "undecided", "better", "worse"};
  return kNames[static_cast<size_t>(verdict)];
}

ArmComparison Compare(const Rates& main, const Rates& candidate) {
  const Rates both = {main.users + candidate.users, main.users_with_success + candidate.users_with_success,
                      main.sum + candidate.sum, main.sum_of_squares + candidate.sum_of_squares};
  // The successes are those to expect of equal models. A candidate that nobody clicks would never have enough itself.
  const int64_t fewer_users = std::min(main.users, candidate.users);
  if (fewer_users < ArmComparison::kFewestUsers ||
      both.users_with_success * fewer_users < ArmComparison::kFewestSuccesses * both.users) {
    return {};
  }

  // A small arm with too few clicks by chance also has too little variance, so the pooled variance is a floor.
  const double separate = main.variance() / main.users + candidate.variance() / candidate.users;
  const double pooled = both.variance() / main.users + both.variance() / candidate.users;
  const double variance = std::max({separate, pooled, kLeastVariance});
  ArmComparison result = {.verdict = TrialVerdict::kUndecided,
                          .difference = candidate.mean() - main.mean(),
                          .margin = kNormalQuantile * std::sqrt(variance),
                          .running_margin = RunningMargin(variance, std::pow(kLikelyLift * both.mean(), 2))};
  if (std::abs(result.difference) > result.running_margin) {
    result.verdict = result.difference > 0 ? TrialVerdict::kBetter : TrialVerdict::kWorse;
  }
  return result;
}

}  // namespace walnut::serve
