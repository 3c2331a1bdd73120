// The baskets that a model keeps, through training, updates, erasures and splits.
#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <tuple>

#include "kinds.h"
#include "support/files.h"
#include "walnut/split.h"

namespace walnut::test {
namespace {

using testing::ElementsAre;

Event Bought(std::string user, std::string item, int64_t day, std::string basket = "", float value = 1) {
  return {.user = std::move(user),
          .item = std::move(item),
          .value = value,
          .time = day * kDay,
          .basket = std::move(basket)};
}

Model ShopOf(const Log& log) { return models::Fit(log, {.model = ModelKind::kNeighbours}); }
Model ShopOf(const std::vector<Event>& events) { return ShopOf(Log::FromEvents(events)); }

// Returns each basket as a text such as "ann 3: a b", with its owner, its day and its items.
std::multiset<std::string> BasketsIn(const Model& model) {
  const models::Baskets& baskets = models::DataOf(model).baskets;
  std::multiset<std::string> texts;
  for (int64_t basket = 0; basket < baskets.size(); ++basket) {
    std::set<std::string> items;
    for (const int32_t item : baskets.ItemsOf(basket)) items.emplace(model.ItemId(item));
    std::string text(baskets.owners[basket] == models::kGuest ? "guest" : model.UserId(baskets.owners[basket]));
    text += " " + std::to_string(baskets.time(basket) / kDay) + ":";
    for (const std::string& item : items) text += " " + item;
    texts.insert(text);
  }
  return texts;
}

// Four users and the guests buy eight items over ten days. The guests' orders and half of the others have ids.
std::vector<Event> RandomOrders(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Event> events;
  for (int order = 0; order < 20; ++order) {
    const std::string user = order % 4 == 3 ? "" : "u" + std::to_string(random() % 4);
    const std::string id = user.empty() || random() % 2 == 0 ? "order" + std::to_string(order) : "";
    for (size_t lines = 1 + random() % 4; lines > 0; --lines)
      events.push_back(Bought(user, "i" + std::to_string(random() % 8), order, id));
  }
  return events;
}

TEST(Baskets, AreOrdersOrElseAUsersEventsOfOneTime) {
  const Model model =
      ShopOf({Bought("ann", "a", 1), Bought("bob", "a", 1), Bought("ann", "b", 1), Bought("ann", "b", 1),
              Bought("ann", "c", 2, "7"), Bought("ann", "a", 3, "7.0"), Bought("ann", "b", 3, "8"),
              Bought("bob", "c", 3, "7"), Bought("", "z", 4, "9"), Bought("", "a", 4, "9")});
  EXPECT_THAT(BasketsIn(model), ElementsAre("ann 1: a b", "ann 3: a c", "ann 3: b", "bob 3: c", "guest 4: a z"));
  EXPECT_EQ(model.info().users, 2);
  EXPECT_EQ(model.info().items, 4);
  EXPECT_EQ(BasketsIn(Model::FromBytes(model.ToBytes())), BasketsIn(model));
  EXPECT_TRUE(BasketsIn(models::Fit(LogOf("ann:a ann:b"), {.model = ModelKind::kNeighbours})).empty());
}

TEST(Baskets, HoldNoReturnsAndNoHiddenEvents) {
  std::vector<Event> events = {
      Bought("ann", "a", 1, "1"),    Bought("ann", "b", 1, "1"),     Bought("ann", "b", 2, "2", -1),
      Bought("ann", "c", 1, "1", 2), Bought("ann", "c", 2, "2", -1), Bought("", "a", 3, "3", 2),
      Bought("", "a", 3, "3", -1),   Bought("", "x", 3, "3"),        Bought("", "x", 3, "3", -1),
      Bought("", "y", 4, "4", -1),   Bought("ann", "v", 1, "1"),     Bought("", "w", 3, "3")};
  for (Event& event : std::span(events).last(2)) event.type = "view";
  const Model model = ShopOf(Log::FromEvents(events, {.hide_events = {"view"}}));
  EXPECT_THAT(BasketsIn(model), ElementsAre("ann 1: a c", "guest 3: a"));
  for (const char* item : {"v", "w", "x", "y"}) EXPECT_FALSE(model.FindItem(item)) << item;
  const Model later = model.Update(Log::FromEvents(std::vector{Bought("ann", "a", 9, "5", -1)})).model;
  EXPECT_THAT(BasketsIn(later), ElementsAre("ann 1: c", "guest 3: a"));
}

TEST(Baskets, UpdatesInPiecesAndWithOverlapsGiveThoseOfOneTraining) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const std::vector<Event> events = RandomOrders(seed);
    const std::span all(events);
    const size_t cut = 5 + seed;
    const Model first = ShopOf(Log::FromEvents(all.first(cut)));
    const Model second = first.Update(Log::FromEvents(all.subspan(cut, 7))).model;
    const Model third = second.Update(Log::FromEvents(all.subspan(3))).model;
    EXPECT_EQ(BasketsIn(third), BasketsIn(ShopOf(events))) << seed;
    EXPECT_FALSE(third.Update(Log::FromEvents(all)).report.changed) << seed;
  }
}

TEST(Baskets, AnUpdateOfGuestsAloneCountsAndAnExportReplacesEventsWithoutIds) {
  const Model model = ShopOf({Bought("ann", "a", 1), Bought("ann", "b", 1)});
  const ChangedModel guests =
      model.Update(Log::FromEvents(std::vector{Bought("", "a", 2, "1"), Bought("", "b", 2, "1")}));
  EXPECT_TRUE(guests.report.changed);
  const Log exported = Log::FromEvents(std::vector{Bought("ann", "a", 1, "0"), Bought("ann", "b", 1, "0")});
  EXPECT_THAT(BasketsIn(guests.model.Update(exported).model), ElementsAre("ann 1: a b", "guest 2: a b"));
}

TEST(Baskets, ForgettingGivesThoseOfALogWithoutTheIds) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    std::vector<Event> events = RandomOrders(seed);
    const Model rest = ShopOf(events).Forget({"u1"}, {"i2"}).model;
    std::erase_if(events, [](const Event& event) { return event.user == "u1" || event.item == "i2"; });
    EXPECT_EQ(BasketsIn(rest), BasketsIn(ShopOf(events))) << seed;
  }
}

TEST(Baskets, ASplitByTimeKeepsLaterGuestsFromTheTraining) {
  const Log log = Log::FromEvents(std::vector{Bought("ann", "a", 1, "1"), Bought("", "early", 2, "2"),
                                              Bought("ann", "b", 3, "3"), Bought("", "late", 3, "4")});
  const Model model = ShopOf(SplitLog(log, {.test_from = 3 * kDay}).train);
  EXPECT_THAT(BasketsIn(model), ElementsAre("ann 1: a", "guest 2: early"));
  EXPECT_FALSE(model.FindItem("late"));
}

TEST(Baskets, AFileHasGuestsOnlyWithItsColumnOfBaskets) {
  const TempFolder folder;
  const auto file =
      folder.Write("log.csv", "order_id,customer,item\n1,7.0,a\n1,7.0,b\n2,,a\n2,NA,z\n,,b\n3,8.0,a\n4,,y\n5,,z\n");
  EXPECT_EQ(ReadLog(file).summary().skipped, 5);
  const Log log = ReadLog(file, {.min_item_events = 1, .basket_column = "order_id"});
  EXPECT_EQ(std::tuple(log.size(), log.summary().guest_events, log.summary().skipped), std::tuple(3, 4, 1));
  EXPECT_THAT(BasketsIn(ShopOf(log)), ElementsAre("7 0: a b", "8 0: a", "guest 0: a z", "guest 0: y", "guest 0: z"));
  EXPECT_THAT(BasketsIn(ShopOf(ReadLog(file, {.min_item_events = 2, .basket_column = "order_id"}))),
              ElementsAre("7 0: a", "8 0: a", "guest 0: a z", "guest 0: z"));
  EXPECT_TRUE(
      Fails([&] { ReadLog(file, {.basket_column = "cart"}); }, ErrorCode::kInvalidArgument, {"cart", "basket"}));
}

}  // namespace
}  // namespace walnut::test
