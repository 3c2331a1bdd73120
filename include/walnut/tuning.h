// The search for a model's settings, and its record.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "walnut/settings.h"

namespace walnut {

// How much work the search and the final fit may take. It is counted in operations, so a seed still fixes the result.
enum class Effort { kQuick, kNormal, kThorough };

// One fit that the search scored on held-out events.
struct Trial {
  Settings settings;
  double score = 0;  // Of Tuning::metric. Higher is better, but for "RMSE".
};

struct Tuning {
  // In the order tried. Empty if nothing was tuned, and then `note` says why.
  std::vector<Trial> trials;
  int64_t best_trial = -1;  // The one on which the final settings are based.

  std::string metric;  // Such as "NDCG@20".
  std::string note;    // A sentence: what was held out, or why nothing was.
  int64_t users_scored = 0;
  double baseline_score = 0;    // That of the better popularity (or of the biases, for ratings) on the same events.
  bool beats_baseline = false;  // Whether the best trial is ahead of it by more than picking the best of many explains.
};

}  // namespace walnut
