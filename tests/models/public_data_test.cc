#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "kinds.h"
#include "models/kinds/list.h"
#include "support/files.h"
#include "walnut/split.h"

namespace walnut::test {
namespace {

TEST(Update, GivesAShopsNewCustomersPersonalLists) {
  const auto folder = PublicData("online-retail");
  if (!folder) GTEST_SKIP();
  std::vector<std::filesystem::path> days(std::filesystem::directory_iterator(*folder), {});
  std::ranges::sort(days);
  const Model before = models::Fit(ReadLog(std::span(days).first(15)), {.factors = 16, .epochs = 4});
  const Log log = ReadLog(std::span(days).last(5), before.later_read_options());
  const auto [after, report] = before.Update(log);
  // The counts here and below were taken with pandas.
  EXPECT_EQ(std::tuple(after.info().users, report.new_users, after.info().pairs), std::tuple(948, 50, 23'207));

  const Strings popular = IdsOf(after.Recommend("stranger"));
  int64_t buyers = 0;
  for (int64_t user = before.info().users; user < after.info().users; ++user) {
    if (after.SeenItems(user).empty()) continue;  // Has only returned something.
    ++buyers;
    const Ranking ranking = after.Recommend(after.UserId(user));
    EXPECT_EQ(ranking.source, Source::kModel) << after.UserId(user);
    EXPECT_NE(IdsOf(ranking), popular);
  }
  EXPECT_EQ(buyers, 45);
  EXPECT_EQ(after.Update(log).report.repeated_files, 5);
  EXPECT_TRUE(after.Update(log).model.ToBytes() == after.ToBytes());
}

// The mean, and a shrunken bias for each id, fitted by turns.
class PlainBiases {
 public:
  PlainBiases(const Log& log, double shrinkage) {
    std::vector<Event> events(log.size());
    for (int64_t i = 0; i < log.size(); ++i) events[i] = log.at(i);
    for (const Event& event : events) mean_ += *event.value / static_cast<double>(events.size());
    for (int turn = 0; turn < 8; ++turn) {
      Biases& solved = turn % 2 == 0 ? items_ : users_;
      solved.clear();
      std::unordered_map<std::string, std::pair<double, double>> sums;
      for (const Event& event : events) {
        auto& [sum, count] = sums[turn % 2 == 0 ? event.item : event.user];
        sum += *event.value - Predict(event);
        ++count;
      }
      for (const auto& [id, sum] : sums) solved[id] = sum.first / (sum.second + shrinkage);
    }
  }

  double Predict(const Event& event) { return mean_ + users_[event.user] + items_[event.item]; }

 private:
  using Biases = std::unordered_map<std::string, double>;

  double mean_ = 0;
  Biases users_;
  Biases items_;
};

TEST(Ratings, TheDefaultsBeatBiasesOnARandomFifthOfMovieLens) {
  const auto file = PublicData("ml-latest-small/ratings.csv");
  if (!file) GTEST_SKIP();
  const Split split = SplitLog(ReadLog(*file, {.time_column = "none"}), {.kind = SplitKind::kRandom});
  const Model model = models::Fit(split.train, models::RatingsKind().defaults);
  PlainBiases biases(split.train, 4);
  double model_squares = 0;
  double bias_squares = 0;
  for (int64_t i = 0; i < split.test.size(); ++i) {
    const Event event = split.test.at(i);
    const double guess = biases.Predict(event);
    model_squares += std::pow(model.Predict(event.user, event.item).value_or(guess) - *event.value, 2);
    bias_squares += std::pow(guess - *event.value, 2);
  }
  EXPECT_LT(std::sqrt(bias_squares / split.test.size()), 0.88);
  EXPECT_LT(std::sqrt(model_squares / bias_squares), 0.99);
}

}  // namespace
}  // namespace walnut::test
