#include "walnut/evaluate.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/random.h"
#include "eval/fallback.h"
#include "eval/logs.h"
#include "models/fit.h"
#include "support/errors.h"
#include "walnut/runtime.h"

namespace walnut {
namespace {

using test::Listeners;
using test::Pairs;
using test::Popular;
using test::Wals;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::FieldsAre;
using testing::HasSubstr;

auto Named(const std::string& name) { return Field(&Baseline::name, name); }

// The chart is a, b, c, d.
Model SmallShop() { return Popular(Pairs("ann:a bob:a cat:a dan:a bob:b cat:b dan:b cat:c dan:c dan:d")); }

TEST(Evaluate, AveragesOverTestUsersAndCountsWhatTheModelLacks) {
  // At 2, ann gets b, c; bob gets c, d; and eve, who is new, gets a, b.
  const Evaluation result = Evaluate(SmallShop(), Pairs("ann:c ann:c ann:z bob:y eve:a"), {.k = 2});
  EXPECT_EQ(result.users, 3);
  EXPECT_EQ(result.unknown_users, 1);
  EXPECT_EQ(result.pairs, 4);
  EXPECT_EQ(result.unknown_item_pairs, 2);
  EXPECT_DOUBLE_EQ(result.scores.recall.value, (0.5 + 0 + 1) / 3);
  EXPECT_DOUBLE_EQ(result.scores.precision.value, (0.5 + 0 + 0.5) / 3);
  EXPECT_DOUBLE_EQ(result.scores.map.value, (0.25 + 0 + 1) / 3);
  EXPECT_DOUBLE_EQ(result.scores.mrr.value, (0.5 + 0 + 1) / 3);
  EXPECT_DOUBLE_EQ(result.scores.hit_rate.value, 2.0 / 3);
  EXPECT_NEAR(result.scores.ndcg.value, (0.386853 + 0 + 1) / 3, 1e-6);
  EXPECT_EQ(result.scores.coverage, 1);
  ASSERT_THAT(result.baselines, ElementsAre(Named("popularity")));
  EXPECT_EQ(result.baselines[0].scores.ndcg.value, result.scores.ndcg.value);

  EXPECT_THAT(result.user_groups, ElementsAre(FieldsAre(0, 0, 1), FieldsAre(1, 1, 1), FieldsAre(2, 2, 1)));
  EXPECT_THAT(result.scores.ndcg_by_activity, ElementsAre(1, testing::DoubleNear(0.386853, 1e-6), 0));
  EXPECT_THAT(result.item_groups, ElementsAre(FieldsAre(0, 0, 2), FieldsAre(2, 2, 1), FieldsAre(4, 4, 1)));
  EXPECT_THAT(result.scores.recall_by_popularity, ElementsAre(0, 1, 1));
}

TEST(Evaluate, AnEmptyListScoresZeroAndAnyKWillDo) {
  const Evaluation result = Evaluate(SmallShop(), Pairs("dan:z"), {.k = std::numeric_limits<int>::max()});
  EXPECT_EQ(result.scores.ndcg.value, 0);
  EXPECT_EQ(result.scores.coverage, 0);
}

TEST(Evaluate, EqualScoresAreNoBetterThanChance) {
  std::vector<Event> training;
  std::vector<Event> later;
  for (int i = 0; i < 100; ++i) {
    training.push_back({std::to_string(i), std::to_string(i)});
    later.push_back({"new" + std::to_string(i), std::to_string(i)});
  }
  EXPECT_DOUBLE_EQ(Evaluate(Popular(Log::FromEvents(training)), Log::FromEvents(later)).scores.recall.value, 0.1);
}

TEST(Evaluate, PopularityCountsUsersAndNotQuantities) {
  const Model model = Wals(Pairs("ann:bulk=80000 bob:tea=1 cat:tea=1"));
  EXPECT_EQ(Evaluate(model, Pairs("eve:tea"), {.k = 1}).baselines[0].scores.recall.value, 1);
}

TEST(Evaluate, ShowsRecentPopularityWhenThereAreTimes) {
  const Log log = Pairs("ann:old@1 bob:old@2 cat:old@3 dan:old@4 ann:mid@50 bob:mid@51 dan:hit@99");
  const Evaluation result = Evaluate(Popular(log), Pairs("eve:mid"), {.k = 1});
  ASSERT_THAT(result.baselines, ElementsAre(Named("popularity"), Named("recent_popularity")));
  EXPECT_EQ(result.baselines[0].scores.recall.value, 0);
  EXPECT_EQ(result.baselines[1].scores.recall.value, 1);

  const Model tuned = models::Fit(log, {.model = ModelKind::kPopular}, {.fallback_window_seconds = 7 * 86'400});
  const Baseline recent = Evaluate(tuned, Pairs("eve:hit"), {.k = 1}).baselines.at(1);
  EXPECT_EQ(recent.scores.recall.value, 1);
  EXPECT_EQ(Evaluate(tuned, Pairs("eve:hit cat:old"), {.k = 1}).baselines.at(2).scores.recall.value, 1) << "buy again";
  EXPECT_THAT(recent.description, HasSubstr("7 days"));
}

// A year of a shop in which each item is in fashion for `season` days, or for ever.
data::Interactions Fashions(std::optional<int> season, int64_t stray_time = 0) {
  Random random(1);
  std::vector<Event> events = {{"stray", "0", {}, stray_time}};
  for (int event = 0; event < 12'000; ++event) {
    const double day = 365 * random.Uniform();
    const double item = season ? 20 * (day / *season + random.Uniform()) : 300 * std::pow(random.Uniform(), 3);
    events.push_back({.user = std::to_string(random.Below(2000)),
                      .item = std::to_string(static_cast<int>(item)),
                      .time = static_cast<int64_t>((20'000 + day) * data::kMicrosPerDay)});
  }
  return data::BuildInteractions(data::EventsOf(Log::FromEvents(events)));
}

TEST(Fallback, LooksBackAboutOneSeasonWhateverAStrayDateSays) {
  for (const int64_t stray_time : {20'100 * data::kMicrosPerDay, data::kMinTime}) {
    const double days = eval::ChooseFallbackWindow(Fashions(60, stray_time)) / 86'400;
    EXPECT_GT(days, 0);
    EXPECT_LE(days, 60);
  }
}

TEST(Fallback, KeepsAllTimeUnlessAWindowIsClearlyBetter) {
  const data::Interactions steady = Fashions(std::nullopt);
  EXPECT_EQ(eval::ChooseFallbackWindow(steady), 0);
  EXPECT_GE(eval::BestRecentWindow(steady).seconds, 14 * 86'400);
  for (const char* words :
       {"ann:a bob:b", "ann:a@1", "ann:a@1 bob:b@1", "ann:a@1 ann:b@2", "u:a@1 u:b@9 v:b@9 w:b@9"}) {
    EXPECT_EQ(eval::ChooseFallbackWindow(data::BuildInteractions(data::EventsOf(Pairs(words)))), 0) << words;
  }
}

TEST(Evaluate, ReportsRepeatsAndScoresThemApart) {
  const Log later = Pairs("ann:a ann:b bob:b bob:c bob:d");
  const Evaluation hidden = Evaluate(SmallShop(), later, {.k = 2});
  EXPECT_DOUBLE_EQ(hidden.repeat_share(), 0.4);
  EXPECT_DOUBLE_EQ(hidden.scores.recall.value, (1.0 / 2 + 2.0 / 3) / 2);
  EXPECT_FALSE(hidden.scores.new_items);
  EXPECT_THAT(hidden.warnings, Contains(HasSubstr("40% of the test pairs are repeats")));
  EXPECT_THAT(hidden.baselines, Contains(Named("buy_again")));

  const Evaluation shown = Evaluate(SmallShop(), later, {.k = 2, .include_seen = true});
  EXPECT_DOUBLE_EQ(shown.scores.recall.value, (1 + 1.0 / 3) / 2);
  EXPECT_EQ(shown.scores.new_items.value().recall.value, 0.5);
  EXPECT_EQ(shown.scores.repeated_items.value().recall.value, 1);
}

TEST(Evaluate, BuyAgainListsTheStrongestThenTheLatestThenThePopular) {
  const Model model = Popular(Pairs("ann:early@1 ann:twice@2 ann:twice@3 ann:late@4 bob:hit@1 cat:hit@1 dan:miss@1"));
  const std::vector<std::string> expected = {"twice", "late", "early", "hit", "miss"};
  for (size_t place = 0; place < expected.size(); ++place) {
    const Evaluation result = Evaluate(model, Pairs("bob:hit ann:" + expected[place]));
    EXPECT_DOUBLE_EQ(result.baselines.back().scores.mrr.value, (1 + 1.0 / (place + 1)) / 2) << expected[place];
  }
}

TEST(Evaluate, WarnsOnNoiseAndNotOnTastes) {
  for (const uint64_t seed : {1, 2, 3}) {
    const Split noise = SplitLog(Listeners(1, seed));
    EXPECT_THAT(Evaluate(Wals(noise.train), noise.test).warnings, Contains(HasSubstr("does not beat popularity")));
  }
  const Split tastes = SplitLog(Listeners(4, 1));
  const Evaluation result = Evaluate(Wals(tastes.train), tastes.test);
  EXPECT_EQ(result.baselines[0].lead.verdict, Verdict::kBetter);
  EXPECT_THAT(result.warnings, testing::Not(Contains(HasSubstr("popularity"))));
}

TEST(Evaluate, WarnsOfATestLogThatWasTrainedOnOrIsForeign) {
  EXPECT_THAT(Evaluate(SmallShop(), Pairs("ann:a bob:b")).warnings, Contains(HasSubstr("trained on these events")));
  EXPECT_THAT(Evaluate(SmallShop(), Pairs("a:ann")).warnings,
              ElementsAre(HasSubstr("100% of the test users"), HasSubstr("item that the model does not know")));
}

TEST(Evaluate, FindsAModelWorseThanAnEarlierOne) {
  const Split split = SplitLog(Listeners(4, 1));
  const Model good = Wals(split.train);
  const Model poor = Popular(split.train);
  const Evaluation worse = Evaluate(poor, split.test, {.against = &good});
  EXPECT_TRUE(worse.against->significantly_worse());
  EXPECT_LT(worse.against->overlap, 0.5);
  EXPECT_EQ(worse.against->scores.ndcg.value, Evaluate(good, split.test).scores.ndcg.value);
  EXPECT_THAT(worse.warnings, Contains(HasSubstr("worse than the earlier one")));
  EXPECT_EQ(Evaluate(good, split.test, {.against = &poor}).against->lead.verdict, Verdict::kBetter);

  const Comparison same = *Evaluate(good, split.test, {.against = &good}).against;
  EXPECT_EQ(same.lead.verdict, Verdict::kUndecided);
  EXPECT_EQ(same.overlap, 1);
}

TEST(Evaluate, ComparesModelsWithDifferentCatalogues) {
  const Model earlier = Popular(Pairs("u:gone v:gone w:gone x:gone u:lost v:lost w:lost u:b v:b u:z"));
  const Comparison result = *Evaluate(SmallShop(), Pairs("eve:lost"), {.k = 3, .against = &earlier}).against;
  EXPECT_EQ(result.scores.mrr.value, 0.5);
  EXPECT_EQ(result.scores.coverage, 0.75);
  EXPECT_DOUBLE_EQ(result.overlap, 1.0 / 3);
}

// Stars from two kinds of user, each of which likes what the other dislikes. Biases cannot see that.
Log Ratings() {
  Random random(1);
  std::vector<Event> events;
  for (int i = 0; i < 60 * 30; ++i) {
    const int user = i / 30;
    const int item = i % 30;
    const float stars = 3 + ((user + item) % 2 == 0 ? 1.0F : -1.0F) + 0.2F * random.Normal();
    events.push_back({std::to_string(user), std::to_string(item), stars});
  }
  return Log::FromEvents(events);
}

TEST(Evaluate, MeasuresRatingsAgainstBiases) {
  const Split split = SplitLog(Ratings());
  const Model model = Wals(split.train, Feedback::kExplicit);
  double squared = 0;
  double absolute = 0;
  for (int64_t i = 0; i < split.test.size(); ++i) {
    const Event event = split.test.at(i);
    const double error = model.Predict(event.user, event.item).value() - *event.value;
    squared += error * error / split.test.size();
    absolute += std::abs(error) / split.test.size();
  }
  const Evaluation result = Evaluate(model, split.test, {.against = &model});
  EXPECT_NEAR(result.ratings.value().rmse.value, std::sqrt(squared), 1e-6);
  EXPECT_NEAR(result.ratings->mae.value, absolute, 1e-6);
  EXPECT_NEAR(result.ratings->biases.rmse.value, 1.05, 0.08);
  EXPECT_EQ(result.ratings->lead.verdict, Verdict::kBetter);
  EXPECT_EQ(result.against->metric, "rmse");
  EXPECT_THAT(ToJson(result), HasSubstr("\n  \"rmse\": 0."));
  EXPECT_THAT(ToJson(result), HasSubstr("\n  \"biases\": {"));
}

TEST(Evaluate, RatesUnknownIdsByTheMeanAndSaysWhenRatingsAreMissing) {
  const Model model = Wals(Pairs("ann:a=1 ann:b=5 bob:a=2 bob:b=4"), Feedback::kExplicit);
  EXPECT_DOUBLE_EQ(Evaluate(model, Pairs("eve:z=-1")).ratings.value().rmse.value, 4);
  EXPECT_THAT(Evaluate(model, Pairs("eve:a")).warnings, Contains(HasSubstr("--value-column")));
}

TEST(Evaluate, GivesTheSameJsonOnAnyNumberOfThreads) {
  const Split split = SplitLog(Listeners(4, 1));
  const Model model = Wals(split.train);
  const auto json_on = [&](int threads) {
    const RunScope scope({.threads = threads});
    return ToJson(Evaluate(model, split.test, {.include_seen = true}));
  };
  const std::string json = json_on(1);
  EXPECT_EQ(json, json_on(4));
  for (const std::string key : {"recall", "precision", "ndcg", "map", "mrr", "hit_rate", "coverage"}) {
    EXPECT_THAT(json, HasSubstr("\n  \"" + key + "\": "));
    EXPECT_THAT(json.substr(json.find("\"popularity\"")), HasSubstr("\n    \"" + key + "\": 0."));
  }
}

TEST(Evaluate, RefusesWhatItCannotScore) {
  EXPECT_TRUE(
      test::Fails([] { Evaluate(SmallShop(), Pairs("ann:b"), {.k = 0}); }, ErrorCode::kInvalidArgument, {"-k"}));
  EXPECT_TRUE(test::Fails([] { Evaluate(SmallShop(), Pairs("ann:b=2 ann:b=-2")); }, ErrorCode::kInvalidArgument,
                          {"returns cancel"}));
}

}  // namespace
}  // namespace walnut
