// Pairs that are seen but not learnt from: low values, hidden kinds of event, and returns.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "core/random.h"
#include "kinds.h"
#include "models/model_data.h"
#include "walnut/evaluate.h"
#include "walnut/session.h"
#include "walnut/split.h"

namespace walnut::test {
namespace {

ReadOptions Picky() { return {.min_value = 3, .hide_events = {"read"}}; }

Log LogWith(const std::vector<Event>& events, const ReadOptions& options = Picky()) {
  return Log::FromEvents(events, options);
}

std::set<std::string> Unlisted(const Model& model, const Ranking& ranking) {
  std::set<std::string> ids;
  for (int64_t item = 0; item < model.info().items; ++item) ids.emplace(model.ItemId(item));
  for (const Scored& item : ranking.items) ids.erase(item.id);
  return ids;
}

std::set<std::string> UnlistedFor(const Model& model, std::string_view user) {
  return Unlisted(model, model.Recommend(user, {.n = 1000}));
}

TEST_P(EveryKind, NoListHasAnItemThatItsUserRatedLow) {
  const Model model = Model::FromBytes(Fit(LogWith(TasteEvents())).ToBytes());
  std::map<std::string, std::set<std::string>> rated;
  int64_t low = 0;
  for (const Event& event : TasteEvents()) {
    rated[event.user].insert(event.item);
    low += event.value < 3;
  }
  EXPECT_EQ(std::tuple(model.info().hidden_pairs, model.info().pairs), std::tuple(low, model_.info().pairs - low));
  const Rankings all = model.RecommendAll({.n = 1000});
  for (int32_t row = 0; row < model.info().users; ++row) {
    const std::set<std::string>& expected = rated.at(std::string(model.UserId(row)));
    EXPECT_EQ(Unlisted(model, {.items = ListOf(model, all, row)}), expected);
    EXPECT_EQ(model.AllSeenItems(row).size(), expected.size());
  }
  EXPECT_EQ(model.Recommend("u0", {.n = 1000, .include_seen = true}).items.size(), 60);
}

TEST_P(EveryKind, HiddenPairsTeachNothingAndSurviveUpdatesAndErasures) {
  const Log log = LogWith({{"u0", "i1", 1.0F, 300 * kDay},
                           {"grump", "i2", 5.0F, 300 * kDay, "Read"},
                           {"grump", "secret", 2.0F, 300 * kDay}});
  const auto [first, report] = model_.Update(log);
  EXPECT_EQ(std::tuple(report.changed, report.events, report.hidden_events), std::tuple(true, 0, 3));
  EXPECT_EQ(std::tuple(first.info().items, first.info().latest_time), std::tuple(60, model_.info().latest_time));
  EXPECT_EQ(first.Predict("u0", "i5"), model_.Predict("u0", "i5"));
  EXPECT_TRUE(UnlistedFor(first, "u0").contains("i1"));
  EXPECT_EQ(first.Recommend("grump").source, Source::kFallback);

  const Model second = Model::FromBytes(first.Update(LogOf("bob:secret")).model.Forget({"u0"}, {"i0"}).model.ToBytes());
  EXPECT_THAT(UnlistedFor(second, "grump"), testing::ElementsAre("i2", "secret"));
  EXPECT_EQ(first.Forget({}, {"secret"}).model.ToBytes().find("secret"), std::string::npos);
  EXPECT_FALSE(second.Forget({"grump"}).model.Update(log).model.FindUser("grump"));
}

TEST_P(EveryKind, AGivenHistoryObeysTheRulesOfTheLog) {
  const Model model = Fit(LogWith(TasteEvents()));
  const Ranking ranking =
      model.RecommendForHistory({.items = {"i1", "i2", "i3"}, .values = {0.5, 5, 5}, .types = {"", "", "read"}});
  EXPECT_EQ(ranking.items, model.RecommendForHistory({{"i2"}, {5}}, {.exclude = {"i1", "i3"}}).items);
  EXPECT_THAT(ranking.unknown, testing::IsEmpty());
  EXPECT_EQ(model.RecommendForHistory({{"i1"}, {0.5}}).items, model.Recommend("nobody", {.exclude = {"i1"}}).items);
  EXPECT_NE(model.RecommendForHistory({{"i1"}}).source, Source::kFallback);
}

TEST_P(EveryKind, AReturnInAGivenHistoryCancelsItsPurchase) {
  if (settings().feedback == Feedback::kExplicit) return;
  EXPECT_EQ(model_.RecommendForHistory({{"i2", "i1", "i1"}, {1, 2, -2}}).items,
            model_.RecommendForHistory({{"i2"}, {1}}, {.exclude = {"i1"}}).items);
}

TEST(Hidden, TheTypesOfAGivenHistoryHaveTheLogsWeights) {
  const Model model = models::Fit(LogWith(TasteEvents(), {.event_weights = {{"buy", 5}, {"dislike", -1}}}),
                                  {.factors = 3, .weighting = Weighting::kLinear});
  const Ranking ranking =
      model.RecommendForHistory({.items = {"i1", "i2", "i3"}, .types = {"Buy", "dislike", "hover"}});
  EXPECT_EQ(ranking.items, model.RecommendForHistory({{"i1"}, {5}}, {.exclude = {"i2"}}).items);
  EXPECT_THAT(ranking.unknown, testing::ElementsAre("type=hover"));
}

TEST(Hidden, ASessionHidesWhatItDoesNotLearnFrom) {
  const Model model = models::Fit(LogWith(TasteEvents()), {.model = ModelKind::kSequence, .factors = 4, .epochs = 1});
  Session session(model);
  session.Advance("i1", {.type = "read"});
  EXPECT_EQ(session.Recommend().items, model.Recommend("nobody", {.exclude = {"i1"}}).items);
  session.Advance("i2", {.value = 4});
  session.Advance("i3", {.value = 1});
  const Ranking expected = model.RecommendForHistory({{"i2"}}, {.n = 100, .exclude = {"i1", "i3"}});
  EXPECT_EQ(session.Recommend({.n = 100}).items, expected.items);
  EXPECT_EQ(Session::FromBytes(model, session.ToBytes()).Recommend({.n = 100}).items, expected.items);
  EXPECT_EQ(Session::OfUser(model, "u0").Recommend({.n = 100}).items, model.Recommend("u0", {.n = 100}).items);
}

TEST(Hidden, ASplitHidesOnlyThePastAndTheBaselinesHideItToo) {
  const Log log = LogWith({{"bob", "a", 5.0F, 1},
                           {"bob", "b", 5.0F, 1},
                           {"bob", "c", 5.0F, 1},
                           {"ann", "a", 1.0F, 2},
                           {"ann", "b", 5.0F, 9},
                           {"ann", "c", 1.0F, 9}});
  const Split split = SplitLog(log, {.test_from = 5});
  const Model model = models::Fit(split.train, {.model = ModelKind::kPopular});
  EXPECT_THAT(UnlistedFor(model, "ann"), testing::ElementsAre("a"));
  const Evaluation evaluation = Evaluate(model, split.test, {.k = 1});
  EXPECT_EQ(evaluation.scores.recall.value, 1);
  EXPECT_EQ(evaluation.baselines.at(0).scores.recall.value, 1);
}

// What a model should hold of one pair, computed plainly from all its events.
struct ExpectedPair {
  std::vector<Event> counted;
  std::optional<int64_t> hidden_time;

  int64_t latest() const { return *std::ranges::max(counted, {}, &Event::time).time; }

  double Sum(double half_life_days) const {
    double sum = 0;
    for (const Event& event : counted) {
      const auto days = static_cast<double>(latest() - *event.time) / kDay;
      sum += *event.value * (half_life_days > 0 ? std::exp2(-days / half_life_days) : 1);
    }
    return sum;
  }

  bool is_learnt() const {
    return !counted.empty() &&
           (Sum(0) > 1e-4 || std::ranges::all_of(counted, [](const Event& e) { return e.value >= 0; }));
  }
};

void ExpectPairsOf(const std::vector<Event>& events, double half_life_days, const Model& model) {
  std::map<std::pair<std::string, std::string>, ExpectedPair> expected;
  for (const Event& event : events) {
    ExpectedPair& pair = expected[{event.user, event.item}];
    if (event.type == "read") {
      pair.hidden_time = std::max(pair.hidden_time, event.time);
    } else {
      pair.counted.push_back(event);
    }
  }
  const models::ModelData& data = models::DataOf(model);
  EXPECT_EQ(model.info().pairs + model.info().hidden_pairs, expected.size());
  for (const auto& [ids, pair] : expected) {
    const int32_t user = model.FindUser(ids.first).value();
    const int32_t item = data.items.Find(ids.second);
    const std::optional<int64_t> stored = data.pairs.Find(user, item);
    ASSERT_EQ(stored.has_value(), pair.is_learnt()) << ids.first << " " << ids.second;
    EXPECT_TRUE(item < 0 || std::ranges::binary_search(model.AllSeenItems(user), item));
    if (stored) {
      EXPECT_NEAR(data.pairs.strength(*stored), std::max(pair.Sum(half_life_days), 0.0), 1e-5);
      EXPECT_EQ(data.pairs.time(*stored), pair.latest());
    }
    if (!pair.hidden_time) continue;
    const data::Interactions& hidden = data.hidden.pairs;
    EXPECT_EQ(hidden.time(hidden.Find(user, data.hidden.items.Find(ids.second)).value()), pair.hidden_time);
  }
}

TEST(Returns, AnyDivisionOfALogByTimeGivesThePairsOfOneTraining) {
  constexpr int64_t kDays = 30;
  constexpr float kValues[] = {1, 1, 2, 0.1F, 0.6F, 0, -0.7F, -1, -1, -2};
  const ReadOptions read = {.hide_events = {"read"}};
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<Event> events = {{"first", "only", 1.0F, 0}};
    for (int i = 0; i < 120; ++i) {
      events.push_back({std::to_string(random.Below(5)), std::to_string(random.Below(8)), kValues[random.Below(10)],
                        random.Below(kDays) * kDay, random.Below(6) == 0 ? "read" : "buy"});
    }
    const auto days = [&](int64_t from, int64_t to) {
      std::vector<Event> part = events;
      std::erase_if(part, [&](const Event& event) { return event.time < from * kDay || event.time >= to * kDay; });
      return LogWith(part, read);
    };
    const double half_life_days = seed % 2 == 0 ? 0 : 3;
    const Settings settings = {.factors = 2, .epochs = 1, .half_life_seconds = half_life_days * 86'400};
    const Model whole = models::Fit(days(0, kDays), settings);
    ExpectPairsOf(events, half_life_days, whole);

    int64_t end = 1 + random.Below(10);
    Model model = models::Fit(days(0, end), settings);
    while (end < kDays) {
      const int64_t begin = random.Below(2) == 0 ? end : random.Below(end);
      end += 1 + random.Below(8);
      model = Model::FromBytes(model.Update(days(begin, end)).model.ToBytes());
    }
    ExpectPairsOf(events, half_life_days, model);
    EXPECT_EQ(model.info().latest_time, whole.info().latest_time);
  }
}

TEST(Returns, ARepeatedReturnCancelsNoLaterPurchaseEvenAfterAnErasure) {
  const Event returned = {"ann", "a", -4.0F, 300 * kDay};
  const Model model = models::Fit(LogOf("cy:c ann:a bob:b"), {.factors = 2}).Update(LogWith({returned}, {})).model;
  EXPECT_THAT(UnlistedFor(model, "ann"), testing::ElementsAre("a"));
  const auto [later, report] =
      model.Forget({"cy"}, {"c"}).model.Update(LogWith({returned, {"ann", "a", 1.0F, 301 * kDay}}, {}));
  EXPECT_THAT(SeenBy(later, "ann"), testing::ElementsAre("a"));
  EXPECT_EQ(std::tuple(report.repeated_events, report.new_pairs), std::tuple(1, 1));
}

}  // namespace
}  // namespace walnut::test
