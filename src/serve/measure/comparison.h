// Compares the two arms of a trial. The unit is a user and not an answer, because one user's answers are alike, and a
// few users get most of them. A user's rate lies between 0 and 1, so even a robot weighs no more than anyone else.
#pragma once

#include <cstdint>
#include <string_view>

namespace walnut::serve {

// The sums over one arm's users of their rates, such as clicks per answer.
struct Rates {
  int64_t users = 0;
  int64_t users_with_success = 0;
  double sum = 0;
  double sum_of_squares = 0;

  // Adds a user, unless they have had no answer.
  void Add(int64_t successes, int64_t answers);

  double mean() const { return sum / users; }  // Is NaN without users.
  double variance() const;                     // Requires two users.
};

enum class TrialVerdict : uint8_t { kTooEarly, kUndecided, kBetter, kWorse };

std::string_view Name(TrialVerdict verdict);

struct ArmComparison {
  // It is too early until each arm has so many users, and the smaller arm should have so many with a success.
  static constexpr int64_t kFewestUsers = 100;
  static constexpr int64_t kFewestSuccesses = 10;

  TrialVerdict verdict = TrialVerdict::kTooEarly;  // On the candidate. While it is too early, the rest is zero.
  double difference = 0;                           // The candidate's mean rate less the main model's.

  // The half-widths of two 95% intervals around the difference. The first holds for one look at a time that was fixed
  // beforehand. The second holds for all looks together, however many there are, and gives the verdict.
  double margin = 0;
  double running_margin = 0;
};

ArmComparison Compare(const Rates& main, const Rates& candidate);

}  // namespace walnut::serve
