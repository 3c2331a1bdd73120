#include "als/item_prior.h"

#include <algorithm>

#include "als/loss.h"
#include "kernels/rowwise.h"

namespace walnut::als {
namespace {

constexpr int kStepsInEpoch = 3;
constexpr int kStepsAtEnd = 8;

// Returns the mean ridge of the items that have entries.
double MeanRidge(const kernels::SparseView& by_item, const Objective& objective, int64_t users) {
  double sum = 0;
  int64_t count = 0;
  for (int64_t item = 0; item < by_item.rows(); ++item) {
    if (by_item.Row(item).size() == 0) continue;
    sum += objective.Ridge(by_item.Row(item).size(), users);
    ++count;
  }
  return sum / static_cast<double>(std::max<int64_t>(count, 1));
}

// The regularization cancels out of these ratios, so W is defined even where that is zero.
Buffer<float> RelativeRidges(const kernels::SparseView& by_item, Objective objective, int64_t users) {
  objective.regularization = 1;
  const double mean = MeanRidge(by_item, objective, users);
  Buffer<float> ridges(by_item.rows());
  for (int64_t item = 0; item < by_item.rows(); ++item) {
    const int64_t entries = by_item.Row(item).size();
    ridges[item] = entries > 0 ? static_cast<float>(objective.Ridge(entries, users) / mean) : 0;
  }
  return ridges;
}

}  // namespace

ItemPrior::ItemPrior(const Features& features, const kernels::SparseView& by_item, const Objective& objective,
                     int64_t users, int64_t factors)
    : features_(features),
      mean_ridge_(MeanRidge(by_item, objective, users)),
      relative_ridges_(RelativeRidges(by_item, objective, users)),
      regression_(features.rows, features.width, relative_ridges_),
      weights_(features.width, factors, 0) {}

// The rows stand twice, by item and by token. Conjugate gradients hold four matrices like W, and one like the factors.
double ItemPrior::Bytes(const Features& features, int64_t factors) {
  const auto vectors = static_cast<double>(4 * features.width + features.rows.rows());
  return sizeof(float) * (4 * static_cast<double>(features.rows.entries()) + vectors * static_cast<double>(factors));
}

void ItemPrior::Follow(MatrixView<const float> items) {
  regression_.Improve(items, features_.penalty, kStepsInEpoch, weights_.view());
}

void ItemPrior::Settle(MatrixView<const float> items) {
  regression_.Improve(items, features_.penalty, kStepsAtEnd, weights_.view());
}

Matrix<float> ItemPrior::Means() const {
  Matrix<float> means(features_.rows.rows(), weights_.cols());
  MultiplySparse(features_.rows, weights_.view(), means.view());
  return means;
}

double ItemPrior::FactorPenalty(MatrixView<const float> items) const {
  Matrix<float> gaps = Means();
  for (int64_t i = 0; i < gaps.rows(); ++i) kernels::Combine(1, items.Row(i), -1, gaps.Row(i), gaps.Row(i));
  return Penalty(gaps.view(), [&](int64_t i) { return mean_ridge_ * relative_ridges_[i]; });
}

double ItemPrior::WeightPenalty() const {
  return Penalty(weights_.view(), [&](int64_t) { return features_.penalty * mean_ridge_; });
}

}  // namespace walnut::als
