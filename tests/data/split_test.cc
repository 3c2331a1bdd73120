#include "walnut/split.h"

#include <gmock/gmock.h>

#include <set>
#include <string>
#include <vector>

#include "support/errors.h"

namespace walnut {
namespace {

using test::Fails;
using testing::ElementsAre;

// One user's events on the items "0", "1", ...
Log AtTimes(const std::vector<int64_t>& times) {
  std::vector<Event> events;
  events.reserve(times.size());
  for (const int64_t time : times) events.push_back({"ann", std::to_string(events.size()), {}, time});
  return Log::FromEvents(events);
}

std::vector<std::string> Items(const Log& log) {
  std::vector<std::string> items(log.size());
  for (int64_t i = 0; i < log.size(); ++i) items[i] = log.at(i).item;
  return items;
}

// A user's baskets if there are times, and otherwise the pairs.
std::set<std::string> Groups(const Log& log) {
  std::set<std::string> groups;
  for (int64_t i = 0; i < log.size(); ++i) {
    const Event event = log.at(i);
    groups.insert(event.user + "," + (event.time ? std::to_string(*event.time) : event.item));
  }
  return groups;
}

// 40 users with 5 groups of 3 events each.
Log Shop(bool timed) {
  std::vector<Event> events;
  for (int i = 0; i < 600; ++i) {
    events.push_back({.user = std::to_string(i % 40), .item = std::to_string(timed ? i % 37 : i / 120)});
    if (timed) events.back().time = i / 120;
  }
  return Log::FromEvents(events);
}

TEST(SplitLog, ByTimeHoldsOutTheLatestFifthByDefault) {
  const Split split = SplitLog(AtTimes({9, 1, 2, 3, 10, 4, 5, 6, 7, 8}));
  EXPECT_EQ(split.kind, SplitKind::kTime);
  EXPECT_EQ(split.test_from, 9);
  EXPECT_THAT(Items(split.test), ElementsAre("0", "4"));
  EXPECT_EQ(split.train.size(), 8);
}

TEST(SplitLog, ByTimeCutsAtTheNearerEndOfATie) {
  EXPECT_EQ(SplitLog(AtTimes({1, 2, 2, 2, 2, 2, 2, 2, 2, 3})).test.size(), 1);
  EXPECT_EQ(SplitLog(AtTimes({1, 1, 1, 1, 1, 1, 1, 2, 2, 2})).test.size(), 3);
  EXPECT_EQ(SplitLog(AtTimes({1, 1, 1, 2}), {.test_fraction = 0.99}).test.size(), 1);
  EXPECT_EQ(SplitLog(AtTimes({1, 2, 2, 2}), {.test_fraction = 0.01}).test.size(), 3);
}

TEST(SplitLog, FromADateIncludesThatMoment) {
  EXPECT_THAT(Items(SplitLog(AtTimes({10, 20, 30}), {.test_from = 20}).test), ElementsAre("1", "2"));
}

TEST(SplitLog, LastHoldsOutAWholeBasket) {
  const Split split = SplitLog(AtTimes({7, 7, 1, 2, 7, 7, 7}), {.kind = SplitKind::kLast});
  EXPECT_THAT(Items(split.test), ElementsAre("0", "1", "4", "5", "6"));
}

TEST(SplitLog, LastFollowsTheFileWithoutTimesAndSparesALoneEvent) {
  const std::vector<Event> events = {{"ann", "a"}, {"bob", "b"}, {"cat", "c"}, {"bob", "d"}, {"ann", "e"}};
  const Split split = SplitLog(Log::FromEvents(events), {.kind = SplitKind::kLast});
  EXPECT_THAT(Items(split.train), ElementsAre("a", "b", "c"));
  EXPECT_THAT(Items(split.test), ElementsAre("d", "e"));
}

TEST(SplitLog, RandomKeepsBasketsOrPairsTogetherAndFollowsItsSeed) {
  for (const bool timed : {true, false}) {
    const auto split_with = [&](uint64_t seed) {
      return SplitLog(Shop(timed), {.kind = SplitKind::kRandom, .test_fraction = 0.25, .seed = seed});
    };
    const Split split = split_with(1);
    EXPECT_EQ(split.test.size(), 150);
    EXPECT_EQ(Groups(split.test).size(), 50);
    EXPECT_EQ(Groups(split.train).size(), 150);
    EXPECT_GT(split.test.summary().users, 20);
    EXPECT_EQ(Groups(split.test), Groups(split_with(1).test));
    EXPECT_NE(Groups(split.test), Groups(split_with(2).test));
  }
  EXPECT_EQ(SplitLog(Shop(false)).kind, SplitKind::kRandom);
}

TEST(SplitLog, TrainingPartLacksTheIdsOfTheTestPart) {
  const std::vector<Event> events = {{"new", "late", 2.0F, 9}, {"ann", "a", 3.0F, 1}, {"ann", "b", 4.0F, 2}};
  const Split split = SplitLog(Log::FromEvents(events), {.test_from = 5});
  EXPECT_EQ(split.train.summary().users, 1);
  EXPECT_EQ(split.train.summary().items, 2);
  EXPECT_EQ(split.train.summary().latest_time, 2);
  EXPECT_EQ(split.test.at(0).value, 2.0F);
}

TEST(SplitLog, SaysWhyItCannot) {
  const auto refuses = [](const Log& log, const SplitOptions& options, std::string_view phrase) {
    return Fails([&] { SplitLog(log, options); }, ErrorCode::kInvalidArgument, {phrase});
  };
  EXPECT_TRUE(refuses(Shop(false), {.kind = SplitKind::kTime}, "--time-column"));
  EXPECT_TRUE(refuses(Shop(false), {.test_from = 3}, "needs times"));
  EXPECT_TRUE(refuses(Shop(true), {.kind = SplitKind::kLast, .test_from = 3}, "--split time"));
  EXPECT_TRUE(refuses(Shop(true), {.test_fraction = 1}, "--test-fraction"));
  EXPECT_TRUE(refuses(Shop(true), {.test_from = 99}, "earlier date"));
  EXPECT_TRUE(refuses(Shop(true), {.test_from = 0}, "later date"));
  EXPECT_TRUE(refuses(AtTimes({4, 4, 4}), {}, "one timestamp"));
  EXPECT_TRUE(refuses(AtTimes({4, 4, 4}), {.kind = SplitKind::kLast}, "no user"));
}

}  // namespace
}  // namespace walnut
