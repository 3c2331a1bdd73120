#include "als/ratings.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "als/exact.h"
#include "als/sparse_matrix.h"
#include "support/every_target.h"
#include "support/matrices.h"

namespace walnut::als {
namespace {

constexpr RatingObjective kRatingObjective = {.regularization = 0.3, .frequency_scaling = 0.5, .mean_rating = 3};
constexpr int64_t kRatedItems = 20;
constexpr int64_t kRowWidth = 6;

// The last user has no ratings.
test::Sparse WeightedRatings() {
  test::Sparse ratings = test::RandomSparse(std::vector<int64_t>{12, 1, 7, 20, 3, 9, 0}, kRatedItems, true, 1);
  for (size_t e = 0; e < ratings.values.size(); ++e) ratings.values[e] = static_cast<float>(1 + e * 7 % 5);
  return ratings;
}

Matrix<float> RandomRatedItems() {
  Matrix<float> items = test::NormalMatrix(kRatedItems, kRowWidth, 2, 0.5F);
  for (int64_t j = 0; j < kRatedItems; ++j) {
    items.Row(j).front() = 1;
    items.Row(j).back() += 3;
  }
  return items;
}

// One row's part of the objective, written from its definition in float64.
struct PlainRatedRow {
  int64_t bias() const { return side == Side::kUsers ? 0 : kRowWidth - 1; }
  int64_t one() const { return kRowWidth - 1 - bias(); }
  double centre(int64_t j) const { return side == Side::kItems && j == bias() ? 3 : 0; }
  double ridge(int64_t j) const { return j == bias() ? 2 : 0.3 * std::sqrt(row.size()); }

  double Residual(std::span<const float> x, int64_t e) const {
    return row.value(e) - test::PlainDot(x, fixed.Row(row.columns[e]));
  }

  double Error(std::span<const float> x) const {
    double sum = 0;
    for (int64_t e = 0; e < row.size(); ++e) sum += row.weight(e) * std::pow(Residual(x, e), 2);
    return sum;
  }

  double Penalty(std::span<const float> x) const {
    double sum = 0;
    for (int64_t j = 0; j < kRowWidth; ++j) sum += j == one() ? 0 : ridge(j) * std::pow(x[j] - centre(j), 2);
    return sum;
  }

  // The objective is convex, so its minimum is where every unknown's derivative is zero.
  void ExpectMinimumAt(std::span<const float> x) const {
    EXPECT_EQ(x[one()], 1);
    for (int64_t j = 0; j < kRowWidth; ++j) {
      if (j == one()) continue;
      double slope = ridge(j) * (x[j] - centre(j));
      for (int64_t e = 0; e < row.size(); ++e) slope -= row.weight(e) * Residual(x, e) * fixed(row.columns[e], j);
      EXPECT_NEAR(slope, 0, 2e-4) << "column " << j;
    }
  }

  Side side;
  kernels::SparseRow row;
  MatrixView<const float> fixed;
};

using RatingSolverTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(RatingSolverTest);

TEST_P(RatingSolverTest, AnEpochMinimisesEachSideAndReportsTheLoss) {
  const test::Sparse by_user = WeightedRatings();
  const SparseMatrix by_item = Transpose(by_user.view(), kRatedItems);
  Matrix<float> users(by_user.view().rows(), kRowWidth);
  Matrix<float> items = RandomRatedItems();
  for (int epoch = 0; epoch < 3; ++epoch) {
    const Matrix<float> earlier_items = items;
    const std::vector<EpochRecord> records =
        FactorizeRatings({by_user.view(), by_item.view()}, kRatingObjective, 1, users.view(), items.view());
    double loss = 0;
    for (int64_t i = 0; i < users.rows(); ++i) {
      const PlainRatedRow user = {Side::kUsers, by_user.view().Row(i), earlier_items.view()};
      user.ExpectMinimumAt(users.Row(i));
      loss += user.Penalty(users.Row(i));
    }
    for (int64_t j = 0; j < items.rows(); ++j) {
      const PlainRatedRow item = {Side::kItems, by_item.view().Row(j), users.view()};
      item.ExpectMinimumAt(items.Row(j));
      loss += item.Error(items.Row(j)) + item.Penalty(items.Row(j));
    }
    ASSERT_EQ(records.size(), 1);
    EXPECT_NEAR(records[0].loss, loss, 1e-5 * loss);
  }
}

TEST_P(RatingSolverTest, AnItemWithoutRatingsGetsTheMean) {
  std::vector<float> item(kRowWidth, -1);
  const Matrix<float> users(1, kRowWidth, 1);
  RatingSolver(kRatingObjective, Side::kItems, kRowWidth)
      .Solve({.offsets = std::vector<int64_t>{0, 0}}, users.view(), {item.data(), 1, kRowWidth});
  EXPECT_THAT(item, testing::ElementsAre(1, 0, 0, 0, 0, 3));
}

TEST_P(RatingSolverTest, ContributionsSumToTheScoreLessTheMeanAndTheItemsBias) {
  const test::Sparse ratings = WeightedRatings();
  const Matrix<float> items = RandomRatedItems();
  const RatingSolver solver(kRatingObjective, Side::kUsers, kRowWidth);
  Matrix<float> user(1, kRowWidth);
  solver.Solve(ratings.view().Rows(0, 1), items.view(), user.view());
  const std::vector<float> parts = solver.Contributions(ratings.view().Row(0), items.view(), items.Row(9));
  EXPECT_NEAR(std::accumulate(parts.begin(), parts.end(), 0.0),
              test::PlainDot(user.Row(0), items.Row(9)) - items.Row(9).back(), 1e-4);
}

TEST_P(RatingSolverTest, ARowSolvedInPartsReachesTheMinimum) {
  const test::Sparse ratings = WeightedRatings();
  const Matrix<float> items = RandomRatedItems();
  const RatingSolver solver(kRatingObjective, Side::kUsers, kRowWidth);
  const std::vector<int64_t> offsets = {0, 5, 12};
  const kernels::SparseView parts = {offsets, ratings.columns, ratings.weights, ratings.values};
  kernels::SymmetricSystem system(solver.unknowns());
  solver.Begin(12, system);
  solver.AddEntries(parts.Row(0), items.view(), system);
  solver.AddEntries(parts.Row(1), items.view(), system);
  std::vector<float> user(kRowWidth);
  solver.Finish(system, user);
  PlainRatedRow{Side::kUsers, ratings.view().Row(0), items.view()}.ExpectMinimumAt(user);
}

TEST(RunEpochs, ResumesAfterTheGivenRecords) {
  const test::Sparse by_user = WeightedRatings();
  const SparseMatrix by_item = Transpose(by_user.view(), kRatedItems);
  const Observations observed = {by_user.view(), by_item.view()};
  Matrix<float> users(by_user.view().rows(), kRowWidth);
  Matrix<float> items = RandomRatedItems();
  const double unbroken = FactorizeRatings(observed, kRatingObjective, 4, users.view(), items.view()).back().loss;

  items = RandomRatedItems();
  ExactAlternation alternation(observed, kRatingObjective, users.view(), items.view());
  std::vector<size_t> seen;
  const std::vector<EpochRecord> records =
      RunEpochs(alternation, 4, RunEpochs(alternation, 2), [&](const auto& so_far) { seen.push_back(so_far.size()); });
  EXPECT_THAT(seen, testing::ElementsAre(3, 4));
  EXPECT_EQ(records.back().loss, unbroken);
}

}  // namespace
}  // namespace walnut::als
