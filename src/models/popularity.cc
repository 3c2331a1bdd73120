#include "models/popularity.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace walnut::models {

Buffer<float> Popularity(const data::Interactions& pairs, const Recency& recency, const Peers& peers) {
  std::vector<double> users(pairs.item_count);
  if (pairs.times.empty() || (recency.window_seconds == 0 && recency.half_life_seconds == 0)) {
    for (const int32_t item : pairs.items) ++users[item];
  } else {
    const Settings fading = {.weighting = Weighting::kBinary, .half_life_seconds = recency.half_life_seconds};
    const double window = recency.window_seconds * data::kMicrosPerSecond;
    for (int64_t pair = 0; pair < pairs.size(); ++pair) {
      const int64_t age = pairs.latest_time - pairs.times[pair];
      if (window > 0 && static_cast<double>(age) > window) continue;
      users[pairs.items[pair]] += data::PairWeight(1, age, fading);
    }
  }
  peers.SumEach(users);
  Buffer<float> scores(users.size());
  std::ranges::copy(users, scores.begin());
  return scores;
}

Factors FallbackScores(const data::Interactions& pairs, double window_seconds, const Peers& peers) {
  Buffer<float> scores = Popularity(pairs, {}, peers);
  if (window_seconds > 0) {
    const Buffer<float> recent = Popularity(pairs, {.window_seconds = window_seconds}, peers);
    const float users = static_cast<float>(peers.Sum(int64_t{pairs.user_count()})) + 1;
    for (size_t item = 0; item < scores.size(); ++item) scores[item] = recent[item] + scores[item] / users;
  }
  return Factors(std::move(scores));
}

}  // namespace walnut::models
