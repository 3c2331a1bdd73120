// Update and Forget.
#include <algorithm>

#include "kinds.h"
#include "models/model_data.h"

namespace walnut::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// As if each part had been read from a file of its own.
Log Joined(const std::vector<std::vector<Event>>& files) {
  std::vector<Event> events;
  std::vector<data::Source> sources;
  for (const std::vector<Event>& file : files) {
    events.insert(events.end(), file.begin(), file.end());
    sources.push_back({.end = std::ssize(events), .digest = data::EventsOf(Log::FromEvents(file)).sources[0].digest});
  }
  data::EventLog log = data::EventsOf(Log::FromEvents(events));
  log.sources = sources;
  return data::MakeLog(std::move(log));
}

float StrengthOf(const Model& model, std::string_view user, std::string_view item) {
  const data::Interactions& pairs = models::DataOf(model).pairs;
  const auto items = model.SeenItems(model.FindUser(user).value());
  const auto found = std::ranges::find(items, model.FindItem(item).value());
  return found == items.end() ? 0 : pairs.strength(&*found - pairs.items.data());
}

TEST_P(EveryKind, AnUpdateEqualsTheFoldInOfTheWholeHistory) {
  const Model first = model_.Update(LogOf("ann:i1")).model;
  const auto [model, report] = first.Update(LogOf("ann:i4", 201));
  const Ranking expected =
      model.RecommendForHistory({.items = {"i1", "i4"}, .values = {4, 4}, .times = {200 * kDay, 201 * kDay}});
  EXPECT_EQ(model.Recommend("ann").items, expected.items);
  EXPECT_EQ(model.Recommend("ann").source, Source::kModel);
  EXPECT_EQ(report.changed_users, 1);
  EXPECT_EQ(model.info().updates, 2);
  EXPECT_EQ(model.info().events, model_.info().events + 2);
  EXPECT_THAT(SeenBy(first, "ann"), ElementsAre("i1"));
}

TEST_P(EveryKind, AnUpdateCountsWhatIsNewAndKeepsTheOldRows) {
  const auto [model, report] = model_.Update(LogOf("ann:i0 ann:fresh u0:fresh u0:fresh"));
  EXPECT_TRUE(report.changed);
  EXPECT_EQ(std::tuple(report.events, report.new_users, report.new_items, report.new_pairs, report.changed_users),
            std::tuple(4, 1, 1, 3, 1));
  EXPECT_EQ(model.FindUser("u17"), model_.FindUser("u17"));
  EXPECT_EQ(SeenBy(model, "u17"), SeenBy(model_, "u17"));
  if (!model.info().ranker) {  // A blend's scores follow the trends, which any event moves.
    EXPECT_EQ(model.Predict("u17", "i5"), model_.Predict("u17", "i5"));
  }
  EXPECT_THAT(IdsOf(model.Recommend("stranger", {.n = 100})), Contains("fresh"));
  EXPECT_THAT(IdsOf(model.Recommend("u0", {.n = 100})), Not(Contains("fresh")));
  EXPECT_EQ(model.info().latest_time, 203 * kDay);
  EXPECT_EQ(Model::FromBytes(model.ToBytes()).Recommend("ann").items, model.Recommend("ann").items);
}

TEST_P(EveryPersonalKind, ANewItemLearnsFromItsUsersEvenIfTheyAreNewToo) {
  const Model model =
      model_.Update(LogOf("a:i0 a:i3 a:i6 a:fresh b:i9 b:i12 b:i15 b:fresh c:i18 c:i21 c:i24 c:fresh")).model;
  EXPECT_GT(model.Predict("u0", "fresh"), model.Predict("u1", "fresh"));
  const Model later = model.Update(LogOf("u1:fresh u4:fresh u7:fresh u10:fresh")).model;
  EXPECT_GT(later.Predict("u13", "fresh"), model.Predict("u13", "fresh"));
}

TEST_P(EveryKind, AFileCountsOnce) {
  const Log log = LogOf("ann:i1 ann:fresh");
  const Model once = Model::FromBytes(model_.Update(log).model.ToBytes());
  const auto [twice, report] = once.Update(log);
  EXPECT_FALSE(report.changed);
  EXPECT_EQ(std::tuple(report.repeated_files, report.repeated_events, report.events), std::tuple(1, 2, 0));
  EXPECT_TRUE(twice.ToBytes() == once.ToBytes());

  std::vector<Event> shuffled = TasteEvents();
  std::ranges::reverse(shuffled);
  EXPECT_EQ(once.Update(Log::FromEvents(shuffled)).report.repeated_files, 1);
}

TEST_P(EveryKind, AnOverlappingExportAddsOnlyItsNewRows) {
  std::vector<Event> events = TasteEvents();
  const std::vector<Event> news = {{"u0", events[0].item, 2.0F, 101 * kDay}, {"ann", "i2", 5.0F, 50 * kDay}};
  events.insert(events.end(), news.begin(), news.end());
  const auto [model, report] = model_.Update(Log::FromEvents(events));
  EXPECT_EQ(report.events, 2);
  EXPECT_EQ(report.repeated_events, model_.info().events);
  EXPECT_EQ(model.RecommendAll().scores, model_.Update(Log::FromEvents(news)).model.RecommendAll().scores);
}

TEST(Update, FilesThatOverlapEachOtherCountARowOnce) {
  const Event shared = {"ann", "b", 1.0F, 300 * kDay};
  const auto [model, report] =
      models::Fit(LogOf("ann:a"), {.factors = 2})
          .Update(Joined({{shared, shared}, {{"ann", "b", 10.0F, 299 * kDay}, shared, shared}, {shared, shared}}));
  EXPECT_EQ(StrengthOf(model, "ann", "b"), 12);
  EXPECT_EQ(std::tuple(report.events, report.repeated_events, report.repeated_files), std::tuple(3, 4, 1));
}

TEST(Update, StrengthsAddUpAndFadeAsInATraining) {
  const Settings settings = {.factors = 2, .weighting = Weighting::kLinear, .half_life_seconds = 86'400};
  EXPECT_EQ(StrengthOf(models::Fit(LogOf("ann:a"), settings).Update(LogOf("ann:a", 201)).model, "ann", "a"), 6);
  EXPECT_EQ(StrengthOf(models::Fit(LogOf("ann:a ann:a"), settings), "ann", "a"), 6);
}

TEST(Update, ALaterRatingReplacesTheEarlier) {
  const Model model = models::Fit(LogOf("ann:a ann:b"), {.feedback = Feedback::kExplicit, .factors = 2});
  const Event rating[] = {{"ann", "a", 1.0F, 300 * kDay}};
  const Event unrated[] = {{.user = "ann", .item = "c"}};
  EXPECT_EQ(StrengthOf(model.Update(Log::FromEvents(rating)).model, "ann", "a"), 1);
  EXPECT_TRUE(Fails([&] { model.Update(Log::FromEvents(unrated)); }, ErrorCode::kInvalidArgument, {"--value-column"}));
}

TEST(Update, AReturnCancelsAStoredPurchase) {
  const Event returns[] = {{"ann", "a", -4.0F, 300 * kDay}, {"bob", "b", -1.0F, 300 * kDay}, {"bob", "a", -1.0F, 0}};
  const auto [model, report] = models::Fit(LogOf("ann:a bob:b"), {.factors = 2}).Update(Log::FromEvents(returns));
  EXPECT_THAT(SeenBy(model, "ann"), IsEmpty());
  EXPECT_EQ(model.Recommend("ann").source, Source::kFallback);
  EXPECT_EQ(StrengthOf(model, "bob", "b"), 3);
  EXPECT_EQ(std::tuple(report.events, report.removed_pairs, report.cancelled_events), std::tuple(2, 1, 1));
}

TEST(Update, SaysWhenItCannotRecogniseRepeatedRows) {
  const Event untimed[] = {{.user = "ann", .item = "a"}};
  const auto [model, report] = models::Fit(LogOf("ann:a"), {.factors = 2}).Update(Log::FromEvents(untimed));
  EXPECT_EQ(StrengthOf(model, "ann", "a"), 5);
  EXPECT_THAT(report.notes, Contains(HasSubstr("only whole files")));
  EXPECT_FALSE(model.Update(Log::FromEvents(untimed)).report.changed);
}

TEST(Update, IdsStayIntegersUntilOneIsNot) {
  const int32_t offsets[] = {0, 1};
  const int32_t columns[] = {0};
  const Model model = models::Fit(Log::FromMatrix(CsrArrays<int32_t>{1, 1, offsets, columns}), {.factors = 2});
  const Model updated = model.Update(LogOf("0.0:007 7:0")).model;
  EXPECT_EQ(updated.info().users, 2);
  EXPECT_EQ(updated.info().user_id_type, IdType::kInteger);
  EXPECT_EQ(updated.info().item_id_type, IdType::kText);
}

TEST_P(EveryKind, WhatIsForgottenIsNowhereInTheFile) {
  const ItemTable table = {{"i1", "secret-item", "secret-unsold"}, {"title"}, {{"Kept", "secret-a", "secret-b"}}, 0};
  const Model before = model_.Update(LogOf("secret-user:i1 secret-user:secret-item u5:secret-item"), table).model;
  ASSERT_THAT(before.ToBytes(), HasSubstr("secret-user"));
  const auto [model, report] = before.Forget({"secret-user", "nobody"}, {"secret-item", "secret-unsold"});
  EXPECT_EQ(model.ToBytes().find("secret"), std::string::npos);
  EXPECT_EQ(std::tuple(report.removed_users, report.removed_items, report.removed_pairs), std::tuple(1, 1, 3));
  EXPECT_THAT(report.unknown, ElementsAre("nobody"));
  EXPECT_EQ(model.Title(*model.FindItem("i1")), "Kept");
  EXPECT_EQ(model.Recommend("secret-user").items, model_.Recommend("stranger").items);
  EXPECT_FALSE(model.Forget({"secret-user"}).report.changed);
}

TEST_P(EveryPersonalKindWithFactors, ForgettingLeavesTheOthersScoresAlone) {
  const std::string item = SeenBy(model_, "u40")[0];
  const Model model = Model::FromBytes(model_.Forget({"u0", "u39"}, {item}).model.ToBytes());
  const Ranking before = model_.Recommend("u40");
  EXPECT_EQ(IdsOf(model.Recommend("u40")), IdsOf(before));
  EXPECT_EQ(model.Recommend("u40").items[0].score, before.items[0].score);
  EXPECT_EQ(SeenBy(model, "u40").size(), SeenBy(model_, "u40").size() - 1);
  EXPECT_FALSE(model.Update(Log::FromEvents(TasteEvents())).model.FindUser("u0"));  // A retried job revives nobody.
}

TEST_P(EveryKind, AModelThatHasForgottenEverythingStillWorks) {
  const Model empty = Model::FromBytes(Fit(LogOf("ann:a")).Forget({"ann"}, {"a"}).model.ToBytes());
  EXPECT_THAT(empty.Recommend("ann").items, IsEmpty());
  EXPECT_EQ(empty.RecommendAll().size(), 0);
  EXPECT_THAT(IdsOf(empty.Update(LogOf("bob:b")).model.Recommend("ann")), ElementsAre("b"));
}

}  // namespace
}  // namespace walnut::test
