#include "serve/measure/trial.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <string>

#include "support/files.h"

namespace walnut::serve {
namespace {

// Made-up users. Their activity has a tail so heavy that its variance is infinite, and the busy ones click less.
class Crowd {
 public:
  struct User {
    double activity = 0;  // The expected answers a day.
    double appetite = 0;  // The chance of a click on one answer.
  };

  explicit Crowd(uint64_t seed) : random_(seed) {}

  double Uniform() { return static_cast<double>((random_() >> 11) + 1) / (uint64_t{1} << 53); }

  User NewUser() {
    const double activity = std::min(0.05 * std::pow(Uniform(), -1 / 1.1), 1000.0);
    return {activity, 0.5 * Uniform() / (1 + activity)};
  }

  // `quality` scales the chance of a click.
  Tally Visit(const User& user, double days, double quality = 1) {
    Tally tally = {.answers = static_cast<int64_t>(days * user.activity + Uniform())};
    for (int64_t i = 0; i < tally.answers; ++i) tally.clicks += Uniform() < quality * user.appetite ? 1 : 0;
    return tally;
  }

 private:
  std::mt19937_64 random_;
};

constexpr int kUsers = 2000;
constexpr int kDays = 20;

// The shares of trials in which something was said.
struct Findings {
  double differ_at_the_end = 0;    // By the interval for one look, on the last day.
  double differ_on_some_day = 0;   // By that same interval, misused every day.
  double verdict_on_some_day = 0;  // By the verdict, read every day.
  double worse_at_the_end = 0;
};

// Each crowd lives once under either model, and is then dealt into the arms many times.
Findings Simulate(int crowds, int deals, double share, double candidate_quality) {
  using Days = std::array<Tally, kDays>;  // A user's totals up to each day.
  Findings found;
  const double weight = 1.0 / (crowds * deals);
  for (int seed = 0; seed < crowds; ++seed) {
    Crowd crowd(seed);
    const auto live = [&](const Crowd::User& user, double quality) {
      Days days;
      Tally total;
      for (Tally& day : days) day = total += crowd.Visit(user, 1, quality);
      return days;
    };
    std::vector<std::array<Days, 2>> lives(kUsers);
    for (std::array<Days, 2>& life : lives) {
      const Crowd::User user = crowd.NewUser();
      life = {live(user, 1), live(user, candidate_quality)};
    }
    for (int deal = 0; deal < deals; ++deal) {
      std::array<std::array<Rates, kDays>, 2> arms;
      for (const std::array<Days, 2>& life : lives) {
        const int arm = crowd.Uniform() < share ? 1 : 0;
        Rates* rates = arms[arm].data();
        for (const Tally& day : life[arm]) rates++->Add(day.clicks, day.answers);
      }
      ArmComparison today;
      bool has_differed = false;
      bool has_had_verdict = false;
      for (int day = 0; day < kDays; ++day) {
        today = Compare(arms[0][day], arms[1][day]);
        has_differed |= std::abs(today.difference) > today.margin;
        has_had_verdict |= today.verdict == TrialVerdict::kBetter || today.verdict == TrialVerdict::kWorse;
      }
      found.differ_at_the_end += std::abs(today.difference) > today.margin ? weight : 0;
      found.differ_on_some_day += has_differed ? weight : 0;
      found.verdict_on_some_day += has_had_verdict ? weight : 0;
      found.worse_at_the_end += today.verdict == TrialVerdict::kWorse ? weight : 0;
    }
  }
  return found;
}

TEST(Compare, CallsEqualModelsDifferentInAboutOneTrialInTwenty) {
  for (const double share : {0.1, 0.5}) {
    const Findings found = Simulate(10, 80, share, 1);
    EXPECT_NEAR(found.differ_at_the_end, 0.05, 0.02) << share;
    EXPECT_GT(found.differ_on_some_day, 0.1) << share;
    EXPECT_LE(found.verdict_on_some_day, 0.05) << share;
  }
}

TEST(Compare, FindsAMuchWorseModel) {
  EXPECT_GT(Simulate(3, 30, 0.5, 0.5).worse_at_the_end, 0.95);
  EXPECT_GT(Simulate(3, 30, 0.1, 0.25).worse_at_the_end, 0.95);
}

// Each user has one answer.
Rates RatesOf(int users, int clicks) {
  Rates rates;
  for (int user = 0; user < users; ++user) rates.Add(user < clicks ? 1 : 0, 1);
  return rates;
}

TEST(Compare, WaitsForEnoughUsersAndClicks) {
  EXPECT_EQ(Compare({}, {}).verdict, TrialVerdict::kTooEarly);
  EXPECT_EQ(Compare(RatesOf(1000, 900), RatesOf(99, 0)).verdict, TrialVerdict::kTooEarly);
  EXPECT_EQ(Compare(RatesOf(1000, 900), RatesOf(100, 0)).verdict, TrialVerdict::kWorse);
  EXPECT_EQ(Compare(RatesOf(1000, 0), RatesOf(1000, 19)).verdict, TrialVerdict::kTooEarly);
  EXPECT_EQ(Compare(RatesOf(1000, 0), RatesOf(1000, 40)).verdict, TrialVerdict::kBetter);
  EXPECT_EQ(Compare(RatesOf(100, 100), RatesOf(100, 100)).verdict, TrialVerdict::kUndecided);
}

TEST(Compare, HasTheTextbookIntervalForTwoProportions) {
  const ArmComparison comparison = Compare(RatesOf(9000, 900), RatesOf(1000, 150));
  EXPECT_NEAR(comparison.difference, 0.05, 1e-12);
  EXPECT_NEAR(comparison.margin, 1.96 * std::sqrt(0.1 * 0.9 / 8999 + 0.15 * 0.85 / 999), 1e-6);
}

void Ignore(std::string_view) {}

// With fewer users in the candidate's groups, the busy users would weigh less there, and it would seem better.
TEST(Trial, StaysFairWhenUsersShareGroups) {
  Trial trial(0.1, {}, Ignore);
  Crowd crowd(1);
  for (int user = 0; user < 4 * Trial::kGroups; ++user) {
    trial.Add({.serial = 1, .group = Trial::GroupOf(std::to_string(user))}, crowd.Visit(crowd.NewUser(), kDays));
  }
  const Trial::Report report = trial.report();
  EXPECT_NEAR(static_cast<double>(report.candidate.clicks.users) / Trial::kGroups, 0.1, 0.005);
  EXPECT_EQ(report.CompareClicks().verdict, TrialVerdict::kUndecided);
}

// Servers of different releases may share the users of one trial.
TEST(Trial, NeverChangesAUsersGroup) {
  EXPECT_EQ(Trial::GroupOf("ann"), 52960);
  EXPECT_EQ(Trial::GroupOf("42"), 33387);
}

TEST(Trial, GoesOnAfterARestartWithTheSameCandidateAndShare) {
  const test::TempFolder folder;
  std::string logged;
  const auto clicks_after_run = [&](double share, uint64_t candidate) {
    logged.clear();
    Trial trial(share, folder / "trial", [&](std::string_view line) { logged += line; });
    trial.SetCandidate(candidate, 0, 1);
    trial.Add({.serial = 1, .group = 0}, {2, 1, 0});
    trial.Save();
    return trial.report().candidate.total.clicks;
  };
  EXPECT_EQ(clicks_after_run(0.1, 7), 1);
  EXPECT_EQ(clicks_after_run(0.1, 7), 2);
  EXPECT_EQ(logged, "");
  EXPECT_EQ(clicks_after_run(0.1, 8), 1);
  EXPECT_THAT(logged, testing::HasSubstr("the candidate is another model"));
  EXPECT_EQ(clicks_after_run(0.2, 8), 1);
  EXPECT_THAT(logged, testing::HasSubstr("share has changed"));
  std::filesystem::resize_file(folder / "trial", 1000);
  EXPECT_EQ(clicks_after_run(0.2, 8), 1);
  EXPECT_THAT(logged, testing::HasSubstr("cut short"));
}

}  // namespace
}  // namespace walnut::serve
