// What the sequence model does beyond the suite of every kind, and its sessions.
#include <algorithm>

#include "kinds.h"
#include "models/model_data.h"
#include "models/retrieval/query.h"
#include "ops/harness/allocations.h"
#include "support/matrices.h"
#include "walnut/session.h"

namespace walnut::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr int64_t kMinute = 60'000'000;

const Settings kSmall = {
    .model = ModelKind::kSequence, .factors = 16, .epochs = 60, .sequence = {.learning_rate = 0.02, .dropout = 0}};

Model FitBriefly(const std::vector<Event>& events) {
  return models::Fit(Log::FromEvents(events), {.model = ModelKind::kSequence, .factors = 4, .epochs = 1});
}

// Such as "a b | c", where a visit starts at c.
std::string TimelineOf(const Model& model, std::string_view user) {
  std::string text;
  for (const models::PastEvent& event : models::HistoryOf(model, model.FindUser(user).value())) {
    text.append(text.empty() ? "" : event.starts_visit ? " | " : " ").append(model.ItemId(event.item));
  }
  return text;
}

// After the door, the way in tells what comes next: the item before it, the kind of event, or the time taken.
const Model& Maze() {
  static const Model model = [] {
    const std::vector<Event> ways[] = {
        {{"", "a", {}, 0, "view"}, {"", "door", {}, kMinute, "view"}, {"", "after-a", {}, kDay, "view"}},
        {{"", "b", {}, 0, "view"}, {"", "door", {}, kMinute, "view"}, {"", "after-b", {}, kDay, "view"}},
        {{"", "a", {}, 0, "view"}, {"", "door", {}, kMinute, "Buy"}, {"", "after-buy", {}, kDay, "view"}},
        {{"", "a", {}, 0, "view"}, {"", "door", {}, 30 * kDay, "view"}, {"", "after-wait", {}, 31 * kDay, "view"}}};
    std::vector<Event> events;
    for (int user = 0; user < 64; ++user) {
      for (Event event : ways[user % 4]) {
        event.user = std::to_string(user);
        events.push_back(event);
      }
    }
    return models::Fit(Log::FromEvents(events), kSmall);
  }();
  return model;
}

const History kWalk = {.items = {"a", "door"}, .types = {"view", "buy"}, .times = {0, kMinute}};

Session Walked(const Model& model) {
  Session session(model);
  for (size_t i = 0; i < kWalk.items.size(); ++i) session.Advance(kWalk.items[i], {kWalk.types[i], kWalk.times[i]});
  return session;
}

TEST(Sequence, GoesByTheOrderTheKindOfEventAndTheGap) {
  EXPECT_THAT(Maze().info().event_types, ElementsAre("view", "buy"));
  for (const Precision precision : {Precision::kInt8, Precision::kFloat}) {
    const auto next = [&](const char* first, const char* type, int64_t gap) {
      const History history = {.items = {first, "door"}, .types = {"view", type}, .times = {kDay, kDay + gap}};
      return Maze().WithPrecision(precision).RecommendForHistory(history).items[0].id;
    };
    EXPECT_EQ(next("a", "view", kMinute), "after-a");
    EXPECT_EQ(next("b", "view", kMinute), "after-b");
    EXPECT_EQ(next("a", " BUY", kMinute), "after-buy");
    EXPECT_EQ(next("a", "view", 30 * kDay), "after-wait");
  }
}

TEST(Sequence, ChangesItsPrecisionWithoutLoss) {
  const Model exact = Maze().WithPrecision(Precision::kFloat);
  EXPECT_EQ(models::DataOf(exact).attribute_index, models::DataOf(Maze()).attribute_index);
  EXPECT_NE(exact.Predict("0", "b"), Maze().Predict("0", "b"));
  EXPECT_NEAR(*exact.Predict("0", "b"), *Maze().Predict("0", "b"), 0.2);
  EXPECT_TRUE(Model::FromBytes(exact.ToBytes()).WithPrecision(Precision::kInt8).ToBytes() == Maze().ToBytes());
  EXPECT_TRUE(Fails([] { models::Fit(LogOf("ann:a"), {}).WithPrecision(Precision::kFloat); },
                    ErrorCode::kFailedPrecondition, {"--precision"}));
}

TEST(Sequence, ExplainsByWhatEachEarlierEventAdds) {
  const auto score = [](const Strings& items) {
    return Maze().RecommendForHistory({items}, {.only = Strings{"after-b"}}).items[0].score;
  };
  const Explanation why = Maze().ExplainForHistory({{"b", "door"}}, "after-b");
  const auto share = [&](const char* id) { return std::ranges::find(why.contributions, id, &Scored::id)->score; };
  EXPECT_FLOAT_EQ(why.base, Maze().item_factors().Row(*Maze().FindItem("after-b")).back());
  EXPECT_NEAR(share("door"), score({"door"}) - why.base, 1e-4);
  EXPECT_NEAR(share("b"), score({"b", "door"}) - score({"door"}), 1e-4);

  const Strings long_visit(5000, "door");
  EXPECT_NEAR(Maze().ExplainForHistory({long_visit}, "after-b").score, score(long_visit), 1e-4);
}

TEST(Timelines, GoByTimeAndThenByRowWithoutReturns) {
  const Model model = FitBriefly({{"ann", "c", 1.0F, 9},
                                  {"ann", "b", 1.0F, 5},
                                  {"ann", "a", 0.0F, 5},
                                  {"ann", "c", 2.0F, 1},
                                  {"ann", "c", -1.0F, 20},
                                  {"ann", "gone", 1.0F, 2},
                                  {"ann", "gone", -1.0F, 3}});
  EXPECT_EQ(TimelineOf(model, "ann"), "c b a c");
  const Event later[] = {
      {"ann", "b", -1.0F, 30}, {"ann", "z", 1.0F, 40}, {"ann", "a", 1.0F, 40}, {"ann", "y", 1.0F, 7}};
  EXPECT_EQ(TimelineOf(model.Update(Log::FromEvents(later)).model, "ann"), "c a y c z a");
  EXPECT_EQ(TimelineOf(model.Forget({}, {"c"}).model, "ann"), "b a");

  const Model untimed = FitBriefly({{"ann", "b"}, {"bob", "a"}, {"ann", "a"}, {"ann", "b"}});
  EXPECT_EQ(TimelineOf(untimed.Update(LogOf("ann:c ann:a")).model, "ann"), "b a b c a");
}

TEST(Timelines, GroupVisitsOfWhichTheLatestMakesTheVector) {
  const Model model = FitBriefly({{"ann", "a", {}, 1, "", "x"},
                                  {"ann", "b", {}, 2, "", "y"},
                                  {"ann", "c", {}, 3},
                                  {"ann", "d", {}, 4, "", "x"},
                                  {"bob", "e", {}, 1, "", "x"},
                                  {"bob", "f", {}, 2, "", "x"}});
  EXPECT_TRUE(model.info().has_sessions);
  EXPECT_EQ(TimelineOf(model, "ann"), "b c | a d");
  const Ranking of_visit = model.RecommendForHistory({.items = {"a", "d"}, .times = {1, 4}}, {.exclude = {"b", "c"}});
  EXPECT_EQ(model.Recommend("ann").items, of_visit.items);
  EXPECT_EQ(Session::OfUser(model, "ann").Recommend().items, of_visit.items);

  const Event later[] = {{"ann", "e", {}, 5, "", "y"}, {"ann", "f", {}, 6}};
  EXPECT_EQ(TimelineOf(Model::FromBytes(model.ToBytes()).Update(Log::FromEvents(later)).model, "ann"), "a d | b c e f");
}

TEST(Session, StepsToTheListOfTheWholeHistory) {
  Session session = Walked(Maze());
  EXPECT_FALSE(session.Advance("absent"));
  const Ranking expected = Maze().RecommendForHistory(kWalk);
  EXPECT_EQ(session.Recommend().items, expected.items);
  EXPECT_EQ(session.Recommend().source, Source::kFoldIn);
  EXPECT_NEAR(PlainDot(session.Vector(), Maze().item_factors().Row(expected.items[0].row)), expected.items[0].score,
              1e-4);

  const Session copy = session;
  session.Reset();
  EXPECT_EQ(copy.Recommend().items, expected.items);
  for (const Session& empty : {session, Session::OfUser(Maze(), "stranger")}) {
    EXPECT_EQ(empty.Recommend().items, Maze().Recommend("stranger").items);
    EXPECT_EQ(empty.Recommend().source, Source::kFallback);
  }
}

TEST(Session, AndAFollowerGoOnAsAnUpdateDoes) {
  const Event next[] = {{"1", "a", {}, 40 * kDay, "buy"}};
  const Model updated = Maze().Update(Log::FromEvents(next)).model;
  Session session = Session::OfUser(Maze(), "1");
  session.Advance("a", {"buy", 40 * kDay});
  EXPECT_EQ(session.Recommend().items, updated.Recommend("1").items);

  const auto follower = models::Follow(Maze());
  for (const models::PastEvent& event : models::HistoryOf(updated, 1)) follower->Add(event);
  const auto vector = std::any_cast<std::vector<float>>(follower->Encode().state);
  EXPECT_TRUE(std::ranges::equal(vector, updated.user_factors().Row(1)));
}

TEST(Session, ComesBackFromItsBytesWithTheModelsDescendants) {
  Session session = Walked(Maze());
  const std::string bytes = session.ToBytes();
  Session restored = Session::FromBytes(Maze().Forget({"0"}, {"after-a"}).model, bytes);
  EXPECT_EQ(restored.ToBytes(), bytes);
  for (Session* one : {&session, &restored}) one->Advance("b", {.time = kDay});
  EXPECT_TRUE(std::ranges::equal(restored.Vector(), session.Vector()));
  EXPECT_EQ(IdsOf(restored.Recommend()), IdsOf(session.Recommend({.exclude = {"after-a"}})));
  EXPECT_EQ(Session::FromBytes(Maze(), Session::OfUser(Maze(), "1").ToBytes()).Recommend().items,
            Maze().Recommend("1").items);

  EXPECT_TRUE(Fails([&] { Session::FromBytes(FitBriefly({{"ann", "a"}}), bytes); }, ErrorCode::kFailedPrecondition));
  EXPECT_TRUE(Fails([&] { Session::FromBytes(Maze(), bytes.substr(0, bytes.size() - 1)); }, ErrorCode::kDataLoss));
  EXPECT_TRUE(Fails([] { Session::OfUser(models::Fit(LogOf("ann:a"), {}), "ann"); }, ErrorCode::kFailedPrecondition,
                    {"--model sequence"}));
}

TEST(Session, AllocatesNothingHoweverLongItGoesOn) {
  Session session = Walked(Maze());
  const auto allocations = CountAllocations([&] {
    for (int64_t step = 0; step < Session::kRememberedEvents; ++step) {
      session.Advance("b", {"view", step});
      session.Advance("absent");
      session.Vector();
    }
  });
  EXPECT_EQ(allocations.value_or(0), 0);
  EXPECT_THAT(session.Recommend({.only = Strings{"b"}}).items, IsEmpty());
  EXPECT_THAT(IdsOf(session.Recommend({.only = Strings{"door"}})), ElementsAre("door"));
}

}  // namespace
}  // namespace walnut::test
