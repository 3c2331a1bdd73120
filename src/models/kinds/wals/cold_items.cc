#include "models/kinds/wals/cold_items.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "als/exact.h"
#include "als/sparse_ridge.h"
#include "core/arithmetic.h"
#include "core/parallel.h"
#include "data/clock.h"
#include "kernels/dot.h"
#include "kernels/matmul.h"
#include "kernels/rowwise.h"
#include "models/features/space.h"
#include "models/popularity.h"

namespace walnut::models::wals {
namespace {

// The ridge of the regression that predicts an item's popularity. It is a rule of thumb, and is not tuned.
constexpr double kPopularityPenalty = 3;
constexpr double kPopularityHalfLife = 1.0 / 8;  // As a share of the log's span.

constexpr int64_t kItemsForLevel = 4096;

// Returns the root mean square of each vector's scores over the users.
std::vector<float> TypicalScores(MatrixView<const float> vectors, const Factors& user_moments) {
  std::vector<float> scores(vectors.rows());
  const kernels::PackedMatrix<float> moments(user_moments.view());
  ParallelFor(vectors.rows(), 512, [&](int64_t begin, int64_t end) {
    Matrix<float> products(end - begin, vectors.cols());
    kernels::MatMul<float>(vectors.Rows(begin, end), moments, products.view());
    for (int64_t i = begin; i < end; ++i)
      scores[i] = std::sqrt(std::max(0.0F, kernels::Dot(products.Row(i - begin), vectors.Row(i))));
  });
  return scores;
}

float Median(std::vector<float> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// A new item will meet today's users, so what was popular long ago says less about it.
Buffer<float> RecentUsers(const data::Interactions& pairs) {
  const bool has_dates = !pairs.times.empty() && data::AreOnOneClock(pairs.times.span());
  return Popularity(pairs,
                    {.half_life_seconds = has_dates ? kPopularityHalfLife * data::SpanSeconds(pairs.times.span()) : 0});
}

Factors FitPopularity(const kernels::SparseView& rows, int64_t tokens, const data::Interactions& pairs) {
  const Buffer<float> users = RecentUsers(pairs);
  Buffer<float> is_warm(users.size());
  Matrix<float> logarithms(std::ssize(users), 1);
  double sum = 0;
  for (int64_t item = 0; item < logarithms.rows(); ++item) {
    is_warm[item] = users[item] > 0 ? 1 : 0;
    sum += logarithms(item, 0) = users[item] > 0 ? std::log(users[item]) : 0;
  }
  const auto mean = static_cast<float>(sum / static_cast<double>(std::ranges::count(is_warm, 1)));
  for (int64_t item = 0; item < logarithms.rows(); ++item) logarithms(item, 0) -= mean;
  return Factors(als::SparseRidge(rows, tokens, is_warm).Solve(logarithms.view(), kPopularityPenalty));
}

Factors UserMoments(MatrixView<const float> users) {
  Buffer<float> moments = als::Gramian(users).Release();
  for (float& moment : moments) moment /= static_cast<float>(users.rows());
  return {SharedArray(std::move(moments)), users.cols()};
}

// Returns an even sample of the items that have both users and tokens.
std::vector<int32_t> SampleOfWarm(const kernels::SparseView& rows, std::span<const float> users) {
  std::vector<int32_t> warm;
  for (int32_t item = 0; item < rows.rows(); ++item) {
    if (users[item] > 0 && features::HasTokens(rows.Row(item))) warm.push_back(item);
  }
  std::vector<int32_t> sample;
  for (int64_t i = 0; i < std::ssize(warm); i += CeilDiv(std::ssize(warm), kItemsForLevel)) sample.push_back(warm[i]);
  return sample;
}

}  // namespace

ColdItems ColdItems::Fit(const FittedFactors& fitted, const kernels::SparseView& rows, const data::Interactions& pairs,
                         const FeatureSettings& settings) {
  ColdItems cold = {.means = fitted.token_weights,
                    .popularity = FitPopularity(rows, fitted.token_weights.view().rows(), pairs),
                    .user_moments = UserMoments(fitted.factors.users.view())};
  const std::vector<int32_t> sample = SampleOfWarm(rows, Popularity(pairs));
  const std::vector<float> as_cold =
      TypicalScores(cold.Vectors(als::SelectRows(rows, sample).view(), settings).view(), cold.user_moments);
  const std::vector<float> as_warm =
      TypicalScores(GatherRows(fitted.factors.items.view(), sample).view(), cold.user_moments);
  // The first ratio matches the medians, and the second is the least-squares fit.
  const float level =
      std::min(Median(as_warm) / Median(as_cold), kernels::Dot(as_warm, as_cold) / kernels::Dot(as_cold, as_cold));
  cold.level = std::isfinite(level) ? settings.cold_level * level : 0;
  return cold;
}

ColdItems ColdItems::Load(const PartReader& part, int64_t tokens, int64_t factors) {
  return {.means = part.FiniteMatrix("means", tokens, factors),
          .popularity = part.FiniteMatrix("popularity", tokens, 1),
          .user_moments = part.FiniteMatrix("user_moments", factors, factors),
          .level = part.FiniteNumber("level", 1)};
}

void ColdItems::Save(PartWriter part) const {
  part.AddMatrix("means", means);
  part.AddMatrix("popularity", popularity);
  part.AddMatrix("user_moments", user_moments);
  part.SetNumber("level", level);
}

Matrix<float> ColdItems::Means(const kernels::SparseView& rows) const {
  Matrix<float> vectors(rows.rows(), means.width());
  als::MultiplySparse(rows, means.view(), vectors.view());
  return vectors;
}

Matrix<float> ColdItems::Vectors(const kernels::SparseView& rows, const FeatureSettings& settings) const {
  Matrix<float> vectors = Means(rows);
  Matrix<float> predicted(rows.rows(), 1);
  als::MultiplySparse(rows, popularity.view(), predicted.view());
  std::vector<float> scales = TypicalScores(vectors.view(), user_moments);
  for (int64_t i = 0; i < rows.rows(); ++i) {
    if (scales[i] == 0) continue;
    const double scale =
        level * std::exp(settings.cold_popularity * predicted(i, 0)) / std::pow(scales[i], settings.cold_normalization);
    scales[i] = scale < 1e30 ? static_cast<float>(std::max(scale, 0.0)) : 0;
  }
  kernels::ScaleRows(vectors.view(), scales, vectors.view());
  return vectors;
}

}  // namespace walnut::models::wals
