// Models that learn from the features of their items and users.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "models/kinds.h"
#include "support/errors.h"
#include "support/matrices.h"
#include "walnut/recommender.h"
#include "walnut/runtime.h"

namespace walnut::test {
namespace {

// Describes `prefix`<begin> to `prefix`<end - 1> by the taste that TasteEvents gives each, and by a secret of its own.
ItemTable TasteTable(const std::string& prefix, int begin, int end) {
  ItemTable table = {.columns = {"taste", "secret"}, .cells = {{}, {}}};
  for (int row = begin; row < end; ++row) {
    table.ids.push_back(prefix + std::to_string(row));
    table.cells[0].push_back("kind " + std::to_string(row % 3));
    table.cells[1].push_back("shared|secret" + table.ids.back() + "x");
  }
  return table;
}

int TasteOfId(std::string_view id) { return std::stoi(std::string(id.substr(1))) % 3; }

// Items i60 to i71 and users u90 to u95 have features and no events.
class WithFeatures : public testing::TestWithParam<KindCase> {
 protected:
  static Model Fit() {
    const Settings& settings = GetParam().settings;
    const ItemTable items = TasteTable("i", 0, 72);
    const UserTable users = TasteTable("u", 0, 96);
    return Train(Log::FromEvents(TasteEvents()),
                 {.settings_from = settings, .items = &items, .users = &users, .item_features = FeatureChoice::Auto()});
  }

  static void ExpectTaste(const Ranking& list, int taste) {
    ASSERT_FALSE(list.items.empty());
    for (const Scored& item : list.items) EXPECT_EQ(TasteOfId(item.id), taste) << item.id;
  }

  const Model model_ = Fit();
};

INSTANTIATE_TEST_SUITE_P(
    , WithFeatures,
    testing::Values(
        KindCase{"wals", {.factors = 4, .unobserved_weight = 0.1}},
        KindCase{"exact", {.factors = 4, .unobserved_weight = 0.1, .solver = Solver::kExact}},
        KindCase{"blend",
                 {.model = ModelKind::kBlend, .factors = 4, .unobserved_weight = 0.1, .ranker = RankerKind::kLinear}}),
    testing::PrintToStringParamName());

TEST_P(WithFeatures, ColdItemsGoToTheUsersOfTheirTaste) {
  EXPECT_EQ(model_.info().cold_items, 12);
  for (const std::string user : {"u0", "u1", "u2"}) {
    const Ranking list = model_.Recommend(user, {.n = 4, .only_cold = true});
    ExpectTaste(list, TasteOfId(user));
    for (const Scored& item : list.items) {
      EXPECT_TRUE(model_.IsCold(item.row));
      EXPECT_EQ(model_.Predict(user, item.id), item.score);
      EXPECT_NEAR(model_.Explain(user, item.id).score, item.score, 0.05 * (1 + std::abs(item.score)));
    }
  }
  ExpectTaste(model_.Similar("i61", {.n = 8}), 1);
  EXPECT_THAT(
      IdsOf(model_.Recommend("u0", {.n = 99, .exclude = {"i61"}, .where = {{"taste", "kind 1"}}, .only_cold = true})),
      testing::UnorderedElementsAre("i64", "i67", "i70"));
}

TEST_P(WithFeatures, AStrangerGetsColdItemsLastUnlessOnlyThoseAreAskedFor) {
  const Ranking all = model_.Recommend("stranger", {.n = 99});
  ASSERT_EQ(all.items.size(), 72);
  for (size_t place = 0; place < 72; ++place) EXPECT_EQ(model_.IsCold(all.items[place].row), place >= 60);
  EXPECT_EQ(model_.Recommend("stranger", {.n = 1, .only_cold = true}).items.front(), all.items[60]);
}

TEST_P(WithFeatures, AColdUserAndAVisitorWithTheSameFeaturesGetTheSameList) {
  const Ranking stored = model_.Recommend("u91");
  EXPECT_EQ(stored.source, Source::kFeatures);
  ExpectTaste(stored, 1);
  const Ranking given =
      model_.RecommendForHistory({.features = {{"TASTE", "Kind 1"}, {"secret", "shared"}, {"age", "31"}}});
  EXPECT_EQ(given.source, Source::kFeatures);
  EXPECT_EQ(given.items, stored.items);
  EXPECT_THAT(given.unknown, testing::ElementsAre("age=31"));
  EXPECT_EQ(model_.RecommendForHistory({.features = {{"taste", "polka"}}}).source, Source::kFallback);
  EXPECT_NEAR(model_.Explain("u91", stored.items[0].id).score, stored.items[0].score, 1e-4);
}

TEST_P(WithFeatures, EventsOutweighAUsersFeaturesByDegrees) {
  History history = {.features = {{"taste", "kind 1"}, {"secret", "shared"}}};
  std::string log;
  for (int item = 0; item < 30; item += 3) {
    history.items.push_back("i" + std::to_string(item));
    log += "u91:" + history.items.back() + " twin:" + history.items.back() + " ";
  }
  const Model updated = model_.Update(LogOf(log.substr(0, log.size() - 1))).model;
  const Ranking list = updated.Recommend("u91", {.n = 5});
  EXPECT_EQ(list.source, Source::kModel);
  ExpectTaste(list, 0);
  ExpectTaste(updated.RecommendForHistory(history, {.n = 5}), 0);

  // The features still count, beside the events of a twin who has none.
  const auto vector_of = [](const Model& model, const char* user) {
    return model.user_factors().Row(*model.FindUser(user));
  };
  for (int factor = 0; factor < 4; ++factor) {
    EXPECT_NEAR(vector_of(updated, "u91")[factor],
                vector_of(updated, "twin")[factor] + vector_of(model_, "u91")[factor], 1e-6);
  }
}

TEST_P(WithFeatures, AnItemThatArrivesLaterGetsItsVectorAtOnceAndChangesNoOtherScore) {
  const ChangedModel changed = model_.UpdateItems(TasteTable("i", 72, 3000));
  const Model& later = changed.model;
  EXPECT_EQ(changed.report.new_items, 2928);
  EXPECT_EQ(later.Predict("u0", "i75"), model_.Predict("u0", "i60"));
  EXPECT_NEAR(*later.Predict("u0", "i3"), *model_.Predict("u0", "i3"), 1e-4);
  EXPECT_NEAR(later.ExplainForHistory({.items = {"i0", "i6"}}, "i3").score,
              model_.ExplainForHistory({.items = {"i0", "i6"}}, "i3").score, 1e-4);
  EXPECT_FALSE(later.UpdateItems(TasteTable("i", 72, 3000)).report.changed);

  const Model corrected = model_.UpdateItems({{"i60"}, {"taste"}, {{"kind 1"}}}).model;
  EXPECT_EQ(corrected.Predict("u1", "i60"), model_.Predict("u1", "i61"));
  const Model greeted = model_.UpdateUsers(TasteTable("u", 96, 99)).model;
  EXPECT_EQ(greeted.Recommend("u97").items, model_.Recommend("u91").items);
}

TEST_P(WithFeatures, AnItemMovesSmoothlyFromItsFeaturesToItsEvents) {
  const auto angle = [](const Model& one, const char* item, const Model& other, const char* other_item) {
    const std::span<const float> a = one.item_factors().Row(*one.FindItem(item));
    const std::span<const float> b = other.item_factors().Row(*other.FindItem(other_item));
    return std::acos(std::min(1.0, PlainDot(a, b) / std::sqrt(PlainDot(a, a) * PlainDot(b, b))));
  };
  Model model = model_;
  double widest_step = 0;
  for (int user = 1; user < 90; user += 3) {  // It is described like i63, and only the users of i61's taste take it.
    const Model next = model.Update(LogOf("u" + std::to_string(user) + ":i60", 200 + user)).model;
    widest_step = std::max(widest_step, angle(next, "i60", model, "i60"));
    model = next;
  }
  EXPECT_LT(widest_step, angle(model, "i60", model_, "i60") / 2);
  EXPECT_FALSE(model.IsCold(*model.FindItem("i60")));
  EXPECT_LT(angle(model, "i60", model, "i61"), angle(model, "i60", model, "i63"));
}

TEST_P(WithFeatures, AFirstEventDoesNotBuryANewItem) {
  const Model later = model_.Update(LogOf("u3:i60")).model;
  Ranking ahead = later.Recommend("u0", {.n = 99});
  ahead.items.erase(std::ranges::find(ahead.items, "i60", &Scored::id) + 1, ahead.items.end());
  ExpectTaste(ahead, 0);
  EXPECT_NEAR(later.Explain("u0", "i60").score, *later.Predict("u0", "i60"), 0.1);
}

TEST_P(WithFeatures, ForgettingLeavesNoTraceOfAUserAndMakesTheirOnlyItemColdAgain) {
  const Model updated = model_.Update(LogOf("u1:i60")).model;
  const Model rest = updated.Forget({"u1", "u91"}, {"i71"}).model;
  for (const char* secret : {"secretu1x", "secretu91x", "secreti71x"}) {
    EXPECT_THAT(updated.ToBytes(), testing::HasSubstr(secret));
    EXPECT_THAT(rest.ToBytes(), testing::Not(testing::HasSubstr(secret)));
  }
  EXPECT_EQ(rest.Recommend("u91").source, Source::kFallback);
  EXPECT_EQ(rest.Recommend("u94").source, Source::kFeatures);
  EXPECT_TRUE(rest.IsCold(*rest.FindItem("i60")));
  EXPECT_EQ(rest.Predict("u0", "i60"), rest.Predict("u0", "i63"));
}

TEST_P(WithFeatures, TheFileGivesTheSameAnswersAndDoesNotDependOnThreads) {
  const Model loaded = Model::FromBytes(model_.ToBytes());
  EXPECT_EQ(loaded.info().settings, model_.info().settings);
  EXPECT_EQ(loaded.RecommendAll().scores, model_.RecommendAll().scores);
  const auto changed = [](const Model& model) {
    return model.Update(LogOf("u90:i60 u97:i80"), TasteTable("i", 72, 90), TasteTable("u", 96, 99)).model.ToBytes();
  };
  EXPECT_TRUE(changed(loaded) == changed(model_));
  const RunScope scope({.threads = 1});
  EXPECT_TRUE(Fit().ToBytes() == model_.ToBytes());
}

TEST(Features, WithoutThemATableOnlyLabelsAndTheirQuestionsAreRefused) {
  const ItemTable items = TasteTable("i", 0, 72);
  const Log log = Log::FromEvents(TasteEvents());
  const Model model = Train(log, {.factors = 3, .tune = false, .items = &items});
  EXPECT_TRUE(model.ToBytes() == Train(log, {.factors = 3, .tune = false}).UpdateItems(items).model.ToBytes());
  EXPECT_TRUE(
      Fails([&] { model.Recommend("u0", {.only_cold = true}); }, ErrorCode::kFailedPrecondition, {"--item-features"}));
  EXPECT_TRUE(Fails([&] { model.UpdateUsers(TasteTable("u", 0, 3)); }, ErrorCode::kFailedPrecondition, {"--users"}));
  EXPECT_THAT(model.RecommendForHistory({.features = {{"age", "31"}}}).unknown, testing::ElementsAre("age=31"));

  EXPECT_TRUE(Fails([&] { Train(log, {.item_features = FeatureChoice::Auto()}); }, kInvalid, {"--items"}));
  EXPECT_TRUE(Fails([&] { Train(log, {.items = &items, .item_features = FeatureChoice::Of({"colour"})}); }, kInvalid,
                    {"colour", "taste"}));
  EXPECT_TRUE(Fails([&] { Train(log, {.model = ModelKind::kNeighbours, .users = &items}); }, kInvalid,
                    {"--users", "neighbours"}));
  EXPECT_TRUE(
      Fails([&] { Train(log, {.items = &items, .item_features = FeatureChoice::Auto(), .feature_penalty = 0}); },
            kInvalid, {"--feature-penalty"}));
}

}  // namespace
}  // namespace walnut::test
