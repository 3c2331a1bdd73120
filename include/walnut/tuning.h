// The effort that the search for a model's settings may take, and the record of what it tried.
#pragma once

#include <cstdint>
#include <optional>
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

// How one way of ordering the blend's candidates did on held-out events.
struct RankerScore {
  std::string name;                    // A part alone, such as "WALS", or "linear ranker" or "network".
  double new_items = 0;                // On lists without the user's own items.
  std::optional<double> with_repeats;  // On lists that may hold them. Absent if the log has hardly any repeats.
};

// How much one group of signals matters to the blend's ranker.
struct SignalWorth {
  std::string name;  // Such as "item neighbours".
  double loss = 0;   // The share of its score that the ranker loses without them.
};

// What the blend chose to order its candidates, and on what evidence.
struct RankerChoice {
  std::string chosen;                // The name of a RankerScore.
  std::string metric;                // Such as "NDCG@20".
  std::string note;                  // Sentences on what was held out, or on why nothing was compared.
  std::vector<RankerScore> scores;   // Empty if nothing was compared.
  std::vector<SignalWorth> signals;  // The largest loss first. Empty if a part was chosen.
};

}  // namespace walnut
