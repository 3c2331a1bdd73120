#include "eval/metrics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "core/random.h"
#include "eval/bootstrap.h"

namespace walnut::eval {
namespace {

using Items = std::vector<int32_t>;

TEST(MeasureList, MatchesAWorkedExample) {
  const ListMetrics metrics = MeasureList(Items{1, 7, 2, 8, 9}, Items{1, 2}, 5);
  EXPECT_DOUBLE_EQ(metrics.precision, 0.4);
  EXPECT_EQ(metrics.recall, 1);
  EXPECT_NEAR(metrics.average_precision, 0.8333, 5e-5);
  EXPECT_NEAR(metrics.ndcg, 0.9197, 5e-5);
  EXPECT_EQ(metrics.reciprocal_rank, 1);
  EXPECT_EQ(metrics.hit, 1);
}

TEST(MeasureList, CutsAtKButDividesByAllRelevantItems) {
  const ListMetrics metrics = MeasureList(Items{9, 3, 1}, Items{1, 2, 3, 4}, 2);
  EXPECT_EQ(metrics.recall, 0.25);
  EXPECT_EQ(metrics.average_precision, 0.125);
  EXPECT_EQ(metrics.reciprocal_rank, 0.5);
  EXPECT_NEAR(metrics.ndcg, 0.386853, 1e-6);
}

TEST(MeasureList, GivesAShortListNoDiscount) {
  EXPECT_DOUBLE_EQ(MeasureList(Items{1}, Items{1}, 10).precision, 0.1);
  for (const ListMetrics& empty : {MeasureList({}, Items{1}, 10), MeasureList(Items{1}, {}, 10)}) {
    EXPECT_EQ(empty.recall + empty.precision + empty.ndcg + empty.average_precision + empty.reciprocal_rank, 0);
  }
}

// Uniform on [shift, shift + 1), and the same draws for any shift.
Mean Uniform(int64_t users, double shift, uint64_t draws = 1, uint64_t seed = 0) {
  Mean mean(Blocks(users, seed));
  Random random(draws);
  for (int64_t user = 0; user < users; ++user) mean.Add(user, random.Uniform() + shift);
  return mean;
}

TEST(Bootstrap, HasTheWidthOfTheNormalIntervalWithAndWithoutBlocks) {
  for (const int64_t users : {500, 100'000}) {
    const Estimate estimate = Uniform(users, 0).Summary();
    const double half_width = 1.96 * std::sqrt(1.0 / 12 / users);
    EXPECT_NEAR(estimate.high - estimate.value, half_width, 0.15 * half_width);
    EXPECT_NEAR(estimate.value - estimate.low, half_width, 0.15 * half_width);
  }
}

TEST(Bootstrap, FollowsItsSeed) {
  EXPECT_EQ(Uniform(100, 0, 1, 5).Summary().low, Uniform(100, 0, 1, 5).Summary().low);
  EXPECT_NE(Uniform(100, 0, 1, 5).Summary().low, Uniform(100, 0, 1, 6).Summary().low);
}

TEST(Bootstrap, PairingFindsALeadFarSmallerThanTheIntervals) {
  for (const int64_t users : {100, 5000}) {
    const Lead lead = Uniform(users, 1e-4).Over(Uniform(users, 0));
    EXPECT_EQ(lead.verdict, Verdict::kBetter);
    EXPECT_NEAR(lead.difference.low, 1e-4, 1e-9);
    EXPECT_EQ(Uniform(users, 0).Over(Uniform(users, 1e-4)).verdict, Verdict::kWorse);
  }
}

TEST(Bootstrap, FindsALeadBetweenEqualsAboutOneTimeInTwentyEvenAmongTenUsers) {
  int decided = 0;
  for (uint64_t trial = 0; trial < 1000; ++trial) {
    decided += Uniform(10, 0, 2 * trial).Over(Uniform(10, 0, 2 * trial + 1)).verdict != Verdict::kUndecided;
  }
  EXPECT_NEAR(decided, 50, 20);  // Three deviations. Plain percentiles give about 95.
}

TEST(Bootstrap, LetsNoHandfulOfUsersDecide) {
  EXPECT_EQ(Uniform(5, 1).Over(Uniform(5, 0)).verdict, Verdict::kUndecided);
  EXPECT_EQ(Uniform(6, 1).Over(Uniform(6, 0)).verdict, Verdict::kBetter);
}

}  // namespace
}  // namespace walnut::eval
