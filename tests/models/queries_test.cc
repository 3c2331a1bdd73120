#include <algorithm>
#include <cmath>
#include <future>

#include "kinds.h"
#include "support/matrices.h"
#include "walnut/runtime.h"

namespace walnut::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

int TasteOf(const std::string& id) { return std::stoi(id.substr(1)) % 3; }

bool RanksAbove(const Scored& a, const Scored& b) { return a.score != b.score ? a.score > b.score : a.id < b.id; }

TEST_P(EveryKind, AListIsTheUnseenItemsSortedByTheirPredictions) {
  for (const char* user : {"u0", "u43", "u89"}) {
    const int32_t row = *model_.FindUser(user);
    std::vector<Scored> expected;
    for (int32_t item = 0; item < model_.info().items; ++item) {
      const std::string id(model_.ItemId(item));
      const float score = *model_.Predict(user, id);
      if (std::ranges::count(model_.SeenItems(row), item) == 0) expected.push_back({id, item, score});
    }
    std::ranges::sort(expected, RanksAbove);
    EXPECT_EQ(model_.Recommend(user, {.n = int64_t{1} << 40}).items, expected);
    expected.resize(10);
    EXPECT_EQ(model_.Recommend(user).items, expected);
    EXPECT_EQ(model_.Recommend(user).source, Source::kModel);
  }
}

TEST_P(EveryKindWithFactors, AScoreIsTheDotProductOfTheFactors) {
  for (const int32_t user : {0, 43, 89}) {
    for (int32_t item = 0; item < model_.info().items; ++item) {
      EXPECT_NEAR(*model_.Predict(model_.UserId(user), model_.ItemId(item)),
                  PlainDot(model_.user_factors().Row(user), model_.item_factors().Row(item)), 1e-5);
    }
  }
}

TEST_P(EveryKind, AListIsTheSameAloneAndInAnyBatch) {
  const ListOptions options = {.n = 7, .exclude = {"i3"}};
  Strings users;
  for (int i = 0; i < 1100; ++i) users.push_back("u" + std::to_string(i * 7 % 95));  // Several batches; five unknown.
  const RunScope scope({.threads = 2});
  const Rankings batch = model_.RecommendBatch(users, options);
  ASSERT_EQ(batch.size(), 1100);
  for (int i = 0; i < 1100; i += 3) {
    const Ranking alone = model_.Recommend(users[i], options);
    ASSERT_EQ(ListOf(model_, batch, i), alone.items) << users[i];
    ASSERT_EQ(batch.sources[i], alone.source);
  }
  const Rankings all = model_.RecommendAll(options);
  const Rankings tail = model_.RecommendAll(options, {.begin = 88, .end = 1000});
  ASSERT_EQ(all.size(), 90);
  ASSERT_EQ(tail.size(), 2);
  EXPECT_EQ(ListOf(model_, all, 89), model_.Recommend("u89", options).items);
  EXPECT_EQ(ListOf(model_, tail, 1), ListOf(model_, all, 89));
  EXPECT_EQ(model_.RecommendBatch({}).size(), 0);
}

TEST_P(EveryKind, AShortCatalogueIsNotPadded) {
  const Model model = Fit(LogOf("ann:a ann:b bob:b bob:c all:a all:b all:c"));
  const ListOptions three = {.n = 3};
  EXPECT_THAT(IdsOf(model.Recommend("ann", three)), ElementsAre("c"));
  EXPECT_THAT(IdsOf(model.RecommendForHistory({.items = {"b", "a", "b"}}, three)), ElementsAre("c"));
  EXPECT_EQ(model.RecommendBatch(Strings(70, "ann"), three).rows, std::vector<int32_t>(70, 2));
  EXPECT_THAT(model.RecommendAll(three).offsets, ElementsAre(0, 1, 2, 2));
  EXPECT_THAT(IdsOf(model.Recommend("ann", {.include_seen = true})), UnorderedElementsAre("a", "b", "c"));
  EXPECT_EQ(model.RecommendForHistory({.items = {"a"}}, {.include_seen = true}).items.size(), 3);
}

TEST_P(EveryKind, FiltersApplyBeforeTheCut) {
  const Strings order = IdsOf(model_.Recommend("u0", {.n = 60}));
  const std::string& worst = order.back();
  const Ranking ranking = model_.Recommend(
      "u0", {.n = 1, .only = Strings{worst, order[0], "absent"}, .exclude = {order[0], "also absent"}});
  EXPECT_THAT(IdsOf(ranking), ElementsAre(worst));
  EXPECT_THAT(ranking.unknown, ElementsAre("absent", "also absent"));
  EXPECT_THAT(IdsOf(model_.Recommend("u0", {.n = 2, .exclude = {order[1]}})), ElementsAre(order[0], order[2]));
  EXPECT_THAT(IdsOf(model_.Recommend("nobody", {.n = 1, .only = Strings{worst}})), ElementsAre(worst));
  EXPECT_THAT(model_.Recommend("u0", {.only = SeenBy(model_, "u0")}).items, IsEmpty());
  EXPECT_THAT(model_.RecommendAll({.only = Strings{}}).rows, IsEmpty());
}

TEST_P(EveryKind, AStrangerGetsPopularItemsWithTiesInByteOrder) {
  const Model model = Fit(LogOf("1:é 1:b 1:top 2:top 2:9 2:10 3:top 3:B 3:B 3:B"));
  for (const Ranking& ranking :
       {model.Recommend("stranger"), model.RecommendForHistory({}), model.RecommendForHistory({.items = {"absent"}})}) {
    EXPECT_THAT(IdsOf(ranking), ElementsAre("top", "10", "9", "B", "b", "é"));
    EXPECT_EQ(ranking.source, Source::kFallback);
    EXPECT_EQ(ranking.items[0].score, 3);
  }
}

TEST_P(EveryKind, AHistoryReportsItsUnknownItemsAndUsesTheRest) {
  const Ranking ranking = model_.RecommendForHistory({.items = {"i0", "absent", "i3"}});
  EXPECT_EQ(ranking.items, model_.RecommendForHistory({.items = {"i0", "i3"}}).items);
  EXPECT_THAT(ranking.unknown, ElementsAre("absent"));
  EXPECT_NE(ranking.source, Source::kFallback);
}

TEST_P(EveryKind, PredictsOnlyForKnownPairs) {
  const std::vector<float> scores =
      model_.PredictBatch(Strings{"nobody", "u1", "u2", "u3"}, Strings{"i0", "i1", "nothing", "i7"});
  EXPECT_THAT(scores, ElementsAre(testing::IsNan(), *model_.Predict("u1", "i1"), testing::IsNan(),
                                  *model_.Predict("u3", "i7")));
  EXPECT_FALSE(model_.Predict("nobody", "i0"));
  EXPECT_FALSE(model_.Predict("u0", "nothing"));
}

TEST_P(EveryKind, RefusesMalformedQuestions) {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;
  EXPECT_TRUE(Fails([&] { model_.Recommend("u0", {.n = 0}); }, kInvalid, {"at least 1"}));
  EXPECT_TRUE(Fails([&] { model_.RecommendAll({}, {.begin = -1}); }, kInvalid));
  EXPECT_TRUE(Fails([&] { model_.RecommendForHistory({{"i0"}, {1, 2}}); }, kInvalid, {"2 values"}));
  EXPECT_TRUE(Fails([&] { model_.RecommendForHistory({{"i0"}, {NAN}}); }, kInvalid, {"i0", "nan"}));
  EXPECT_TRUE(Fails([&] { model_.PredictBatch(Strings{"u0"}, {}); }, kInvalid));
  EXPECT_TRUE(Fails([&] { model_.UserId(90); }, ErrorCode::kOutOfRange));
  EXPECT_TRUE(Fails([&] { model_.Title(-1); }, ErrorCode::kOutOfRange));
}

TEST_P(EveryPersonalKind, FindsTheHiddenTastes) {
  int fitting = 0;
  for (int user = 0; user < 90; ++user) {
    for (const std::string& id : IdsOf(model_.Recommend("u" + std::to_string(user), {.n = 2}))) {
      fitting += TasteOf(id) == user % 3;
    }
  }
  EXPECT_GT(fitting, 160);  // Of 180. Chance gives 33.

  const auto has_taste_1 = Each(testing::ResultOf(TasteOf, 1));
  const Ranking visitor = model_.RecommendForHistory({.items = {"i1", "i4", "i7", "i10"}}, {.n = 5});
  EXPECT_EQ(visitor.source, Source::kFoldIn);
  EXPECT_THAT(IdsOf(visitor), has_taste_1);
  EXPECT_THAT(IdsOf(model_.Similar("i1", {.n = 5})), has_taste_1);
  EXPECT_THAT(IdsOf(model_.SimilarUsers("u1", {.n = 5})), has_taste_1);
}

TEST_P(EveryPersonalKindWithFactors, NeighboursGoByTheCosineOfTheFactors) {
  const int64_t biases = (model_.item_factors().cols() - settings().factors) / 2;
  const MatrixView<const float> tastes = model_.item_factors().Cols(biases, biases + settings().factors);
  const auto trust = [&](int32_t item) {
    double ratings = 0;
    for (int64_t user = 0; user < model_.info().users; ++user)
      ratings += std::ranges::count(model_.SeenItems(user), item);
    return settings().feedback == Feedback::kExplicit ? std::sqrt(ratings / (ratings + 25)) : 1;
  };
  const int32_t row = *model_.FindItem("i5");
  const Ranking ranking = model_.Similar("i5", {.n = 100});
  ASSERT_EQ(ranking.items.size(), 59);
  EXPECT_TRUE(std::ranges::is_sorted(ranking.items, RanksAbove));
  for (const Scored& other : ranking.items) {
    const auto a = tastes.Row(row);
    const auto b = tastes.Row(other.row);
    EXPECT_NE(other.row, row);
    const double cosine = PlainDot(a, b) / std::sqrt(PlainDot(a, a) * PlainDot(b, b));
    EXPECT_NEAR(other.score, cosine * trust(row) * trust(other.row), 1e-5);
  }
  EXPECT_EQ(ListOf(model_, model_.SimilarAll({.n = 100}), row), ranking.items);
  EXPECT_THAT(IdsOf(model_.Similar("i5", {.only = Strings{"i5", "i6", "i7"}, .exclude = {"i7"}})), ElementsAre("i6"));
  EXPECT_THAT(IdsOf(model_.SimilarUsers("u5", {.only = Strings{"u5", "u6"}})), ElementsAre("u6"));
  EXPECT_TRUE(Fails([&] { model_.Similar("u5"); }, ErrorCode::kNotFound, {"no item", "u5"}));
  EXPECT_TRUE(Fails([&] { model_.SimilarUsers("i5"); }, ErrorCode::kNotFound, {"no user", "i5"}));
}

TEST_P(EveryPersonalKind, AnIdWithoutEventsHasNoNeighboursAndMakesNoNan) {
  const int32_t offsets[] = {0, 2, 3, 3};
  const int32_t columns[] = {0, 1, 1};
  const float values[] = {5, 1, 3};
  const Model model = Fit(Log::FromMatrix(CsrArrays<int32_t>{3, 3, offsets, columns, values}));
  EXPECT_THAT(model.Similar("2").items, IsEmpty());
  EXPECT_THAT(model.SimilarUsers("2").items, IsEmpty());
  EXPECT_THAT(model.SimilarAll().scores, Each(testing::FloatNear(0, 1.0001F)));
  EXPECT_EQ(model.Recommend("2").source, Source::kFallback);
}

TEST_P(EveryPersonalKind, AnExplanationAddsUpToTheFoldIn) {
  History history;
  std::vector<Event> events = TasteEvents();
  std::ranges::stable_sort(events, {}, &Event::time);
  for (const Event& event : events) {
    if (event.user != "u4") continue;
    history.times.push_back(*event.time);
    history.items.push_back(event.item);
    history.values.push_back(*event.value);
  }
  const Scored best = model_.RecommendForHistory(history).items[0];
  const Explanation explanation = model_.Explain("u4", best.id);
  double sum = explanation.base;
  for (const Scored& part : explanation.contributions) sum += part.score;
  EXPECT_NEAR(sum, best.score, 1e-4);
  EXPECT_NEAR(explanation.score, best.score, 1e-4);
  EXPECT_THAT(IdsOf({.items = explanation.contributions}), testing::UnorderedElementsAreArray(history.items));
  EXPECT_TRUE(std::ranges::is_sorted(explanation.contributions, RanksAbove));

  history.items.emplace_back("absent");
  history.values.push_back(1);
  history.times.push_back(0);
  EXPECT_EQ(model_.ExplainForHistory(history, best.id).contributions, explanation.contributions);
  EXPECT_THAT(model_.ExplainForHistory(history, best.id).unknown, ElementsAre("absent"));
  EXPECT_THAT(model_.ExplainForHistory({}, best.id).contributions, IsEmpty());
  EXPECT_TRUE(Fails([&] { model_.Explain("nobody", "i0"); }, ErrorCode::kNotFound, {"nobody"}));
  EXPECT_TRUE(Fails([&] { model_.Explain("u0", "nothing"); }, ErrorCode::kNotFound, {"nothing"}));
}

TEST_P(EveryPersonalKind, ThreadsMayRaceToAskTheFirstQuestion) {
  const auto ask = [&] { return std::pair(model_.Similar("i0").items, model_.RecommendForHistory({{"i0"}}).items); };
  std::vector<std::future<decltype(ask())>> answers(4);
  for (auto& answer : answers) answer = std::async(std::launch::async, ask);
  for (auto& answer : answers) EXPECT_EQ(answer.get(), ask());
}

TEST(Popular, SaysWhatItCannotAnswer) {
  const Model model = models::Fit(LogOf("ann:a ann:b"), {.model = ModelKind::kPopular});
  EXPECT_TRUE(Fails([&] { model.Similar("a"); }, ErrorCode::kFailedPrecondition, {"--model wals"}));
  EXPECT_TRUE(Fails([&] { model.SimilarAll(); }, ErrorCode::kFailedPrecondition));
  EXPECT_TRUE(Fails([&] { model.Explain("ann", "a"); }, ErrorCode::kFailedPrecondition));
}

class AttributesTest : public testing::Test {
 protected:
  Strings Where(const std::vector<Condition>& conditions) const {
    return IdsOf(model_.Recommend("stranger", {.where = conditions}));
  }

  const ItemTable table_ = {
      .ids = {"a", "b", "c", "d", "later"},
      .columns = {"title", "Genres"},
      .cells = {{"Heat", "Up, Up", "Alien", "Big", "Soon"},
                {"Crime|Drama", "Comedy", "['Horror', 'Drama']", "Comedy, Dark|Dramatic", "Drama"}},
      .title_column = 0};
  const Model bare_ = models::Fit(LogOf("1:a 1:b 1:c 1:d 1:e"), {.factors = 2});
  const Model model_ = bare_.UpdateItems(table_).model;
};

TEST_F(AttributesTest, AConditionMatchesAnyWholeValueOfACell) {
  EXPECT_THAT(Where({{"genres", "Drama"}}), ElementsAre("a", "c"));
  EXPECT_THAT(Where({{"genres", "Comedy"}}), ElementsAre("b"));
  EXPECT_THAT(Where({{"genres", "Comedy, Dark"}}), ElementsAre("d"));
  EXPECT_THAT(Where({{"genres", "Comedy|Horror"}}), ElementsAre("b", "c"));
  EXPECT_THAT(Where({{"genres", "Drama"}, {"genres", "Crime"}}), ElementsAre("a"));
  EXPECT_THAT(Where({{"title", "Up, Up"}}), ElementsAre("b"));
  EXPECT_THAT(IdsOf(model_.Similar("a", {.where = {{"genres", "Drama"}}})), ElementsAre("c"));
}

TEST_F(AttributesTest, AConditionThatCannotMatchIsReported) {
  EXPECT_THAT(model_.Recommend("1", {.where = {{"genres", "Dram"}}}).unknown, ElementsAre("genres=Dram"));
  EXPECT_TRUE(Fails([&] { Where({{"year", "1"}}); }, ErrorCode::kInvalidArgument, {"year", "title", "Genres"}));
  EXPECT_TRUE(Fails([&] { bare_.Attribute(0, "year"); }, ErrorCode::kInvalidArgument, {"--items"}));
  EXPECT_TRUE(Fails([&] { model_.SimilarUsers("1", {.where = {{"title", "Big"}}}); }, ErrorCode::kInvalidArgument));
}

TEST_F(AttributesTest, ANewerTableChangesOnlyWhatItHolds) {
  EXPECT_FALSE(model_.UpdateItems(table_).report.changed);
  const auto [model, report] = model_.UpdateItems({{"a", "b", "e"}, {"Genres"}, {{"Noir", "Comedy", "Jazz"}}});
  EXPECT_EQ(report.described_items, 2);
  EXPECT_EQ(model.Attribute(0, "genres"), "Noir");
  EXPECT_EQ(model.Attribute(3, "genres"), "Comedy, Dark|Dramatic");
  EXPECT_EQ(model.Title(0), "Heat");
  EXPECT_EQ(model.Title(4), "");
  EXPECT_EQ(model_.Attribute(0, "genres"), "Crime|Drama");
  EXPECT_EQ(model.Update(LogOf("1:later")).model.Title(5), "Soon");
}

TEST_F(AttributesTest, ABadTableIsRefusedAndAForeignOneNoted) {
  EXPECT_TRUE(Fails([&] { model_.UpdateItems({{"a"}, {"year"}, {{}}}); }, ErrorCode::kInvalidArgument));
  EXPECT_TRUE(Fails([&] { model_.UpdateItems({{"a", "a"}}); }, ErrorCode::kInvalidArgument, {"twice"}));
  EXPECT_TRUE(Fails([&] { model_.UpdateItems({{"a"}, {"x"}, {{"1"}}, 1}); }, ErrorCode::kInvalidArgument));
  EXPECT_THAT(bare_.UpdateItems({{"z"}, {"x"}, {{"1"}}}).report.notes, ElementsAre(testing::HasSubstr("id column")));
}

}  // namespace
}  // namespace walnut::test
