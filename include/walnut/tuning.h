// The effort that the search for a model's settings may take, and the record of what it tried.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "walnut/settings.h"

namespace walnut {

// Limits the work of the search and the final fit. Work is counted in operations, not time, so a seed fixes the result.
enum class Effort { kQuick, kNormal, kThorough };

// One fit that the search scored on held-out events.
struct Trial {
  Settings settings;
  double score = 0;  // The value of Tuning::metric. Higher is better, except for "RMSE".
};

struct Tuning {
  // The trials in the order in which they ran. If nothing was tuned, this is empty and `note` says why.
  std::vector<Trial> trials;
  int64_t best_trial = -1;  // The index of the trial on which the final settings are based.

  std::string metric;  // Such as "NDCG@20".
  std::string note;    // A sentence that says what was held out, or why nothing was.
  int64_t users_scored = 0;
  // The baseline's score on the same events. The baseline is the better of all-time and recent popularity, or for
  // ratings, the user and item biases.
  double baseline_score = 0;
  // Whether the best trial leads the baseline by more than the luck of picking the best of many trials would explain.
  bool beats_baseline = false;
};

}  // namespace walnut
