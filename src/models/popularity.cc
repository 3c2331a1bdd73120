#include "models/popularity.h"

#include <algorithm>
#include <vector>

#include "models/kind.h"

namespace walnut::models {
namespace {

Factors Column(Buffer<float> values) { return {SharedArray<float>(std::move(values)), 1}; }

// One factor: an item's is its popularity, and every user's is 1.
class Popular final : public Kind {
 public:
  bool is_personal() const override { return false; }
  int64_t Width(const Settings&) const override { return 1; }

  std::vector<als::EpochRecord> Fit(ModelData& model, const FitContext&) const override {
    FitPopular(model);
    return {};
  }

  void Refresh(ModelData& model, const StaleRows&) const override { FitPopular(model); }

  void FoldIn(const ModelData&, std::span<const PastEvent>, std::span<float> vector) const override { vector[0] = 1; }

  Shares Explain(const ModelData& model, std::span<const PastEvent>, int32_t item) const override {
    return {.base = model.item_factors.Row(item)[0]};
  }
};

}  // namespace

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
  return Column(std::move(scores));
}

void FitPopular(ModelData& model, const Peers& peers) {
  const Recency fading = {.half_life_seconds = model.settings().half_life_seconds};
  model.user_factors = Column(Buffer<float>(model.users.size(), 1));
  model.item_factors = Column(Popularity(model.pairs, fading, peers));
}

const Kind& PopularKind() {
  static const Popular kind;
  return kind;
}

}  // namespace walnut::models
