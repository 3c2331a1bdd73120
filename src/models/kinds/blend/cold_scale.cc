#include "models/kinds/blend/cold_scale.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "kernels/dot.h"
#include "models/kinds/neighbours/best_rows.h"

namespace walnut::models::blend {
namespace {

constexpr int64_t kLinkedProbes = 32;
constexpr size_t kProbes = 48;             // Popular items make up the rest.
constexpr float kLeastCorrelation = 0.1F;  // This keeps the map increasing.

std::vector<int32_t> ProbesFor(const ModelData& model, const Evidence& evidence) {
  const auto qualifies = [&](int32_t item) {
    return evidence.past().Find(item) == nullptr && !model.IsCold(Side::kItems, item);
  };
  neighbours::BestRows best(kLinkedProbes);
  for (int64_t i = 0; i < evidence.support().size(); ++i) {
    const int32_t item = evidence.support().rows()[i];
    const float votes = evidence.parts().item_neighbours.boost(item) * evidence.support().values()[i].votes;
    if (best.MayTake(votes) && qualifies(item)) best.Offer(item, votes);
  }
  std::vector<int32_t> probes;
  for (const kernels::ScoredItem& linked : std::move(best).Take()) probes.push_back(linked.item);
  for (const int32_t item : evidence.parts().facts.chart) {
    if (probes.size() == kProbes || model.IsCold(Side::kItems, item)) break;
    if (qualifies(item) && std::ranges::count(probes, item) == 0) probes.push_back(item);
  }
  return probes;
}

// Subtracts the mean from each score, and returns it.
float Centre(std::span<float> scores) {
  const float mean = std::accumulate(scores.begin(), scores.end(), 0.0F) / static_cast<float>(scores.size());
  for (float& score : scores) score -= mean;
  return mean;
}

}  // namespace

ColdScale::ColdScale(const ModelData& model, const Evidence& evidence, const Ranker& ranker) {
  const std::vector<int32_t> probes = ProbesFor(model, evidence);
  if (probes.size() < 2) return;
  SignalValues values = evidence.Measure(probes);
  values.TakeLogarithms(ranker.inputs());
  std::vector<float> by_ranker(probes.size());
  ranker.Score(values, by_ranker);
  const std::span<float> by_factors = values[Signal::kFactorScore];  // No logarithm is taken of it.

  factor_mean_ = Centre(by_factors);
  ranker_mean_ = Centre(by_ranker);
  const auto mean_product = [&](std::span<const float> a, std::span<const float> b) {
    return kernels::Dot(a, b) / static_cast<float>(probes.size());
  };
  const auto deviation_of = [&](std::span<const float> scores, float mean) {
    return std::max({std::sqrt(mean_product(scores, scores)), 0.01F * std::abs(mean), 1e-12F});
  };
  factor_deviation_ = deviation_of(by_factors, factor_mean_);
  slope_ = std::max(mean_product(by_factors, by_ranker) / factor_deviation_,
                    kLeastCorrelation * deviation_of(by_ranker, ranker_mean_));
}

// Far from the probes, a WALS score says less about the ranker's, so the map flattens there.
float ColdScale::operator()(float factor_score) const {
  return ranker_mean_ + slope_ * std::asinh((factor_score - factor_mean_) / factor_deviation_);
}

}  // namespace walnut::models::blend
