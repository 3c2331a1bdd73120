// Logs made in memory, and the matrix of their pairs.
#include "data/interactions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <random>
#include <set>

#include "data/item_ranks.h"
#include "data/log_files.h"
#include "support/every_target.h"
#include "walnut/runtime.h"

namespace walnut::test {
namespace {

using data::BuildInteractions;
using data::EventsOf;
using data::Interactions;
using testing::ElementsAre;

TEST(Interactions, AgreeWithAMapOnAnyThreads) {
  struct Pair {
    float sum = 0;
    bool has_return = false;
    int64_t latest = 0;
  };
  std::mt19937 random(1);
  std::vector<Event> events(60'000);
  for (Event& event : events) {
    event = {std::to_string(random() % 50 * (random() % 100)), std::to_string(random() % 30 * (random() % 30)),
             static_cast<float>(random() % 5) - 1, random() % 1000};
  }
  const Log log = Log::FromEvents(events);
  const data::EventLog& columns = EventsOf(log);
  std::map<std::pair<int32_t, int32_t>, Pair> expected;
  for (int64_t event = 0; event < log.size(); ++event) {
    Pair& pair = expected[{columns.user[event], columns.item[event]}];
    pair = {pair.sum + columns.value[event], pair.has_return || columns.value[event] < 0,
            std::max(pair.latest, columns.time[event])};
  }
  EXPECT_EQ(log.CountPairs(), expected.size());
  const size_t cancelled =
      std::erase_if(expected, [](const auto& entry) { return entry.second.has_return && entry.second.sum <= 0; });

  for (const int threads : {1, 3}) {
    const RunScope scope({.threads = threads});
    const Interactions matrix = BuildInteractions(columns);
    ASSERT_EQ(matrix.size(), expected.size());
    EXPECT_EQ(matrix.cancelled_pairs, cancelled);
    int64_t at = 0;
    for (const auto& [key, pair] : expected) {
      ASSERT_TRUE(matrix.offsets[key.first] <= at && at < matrix.offsets[key.first + 1]);
      ASSERT_TRUE(matrix.items[at] == key.second && matrix.strength(at) == pair.sum && matrix.time(at) == pair.latest);
      ++at;
    }
  }
}

TEST(Interactions, CountTheEventsOfAPairWhetherOrNotTheLogIsGrouped) {
  std::mt19937 random(2);
  std::vector<std::pair<int32_t, int32_t>> events(6000);
  for (auto& event : events) event = {2 * (random() % 40) * (random() % 40), random() % 20 * (random() % 20)};
  std::map<std::pair<int32_t, int32_t>, float> expected;
  for (const auto& event : events) ++expected[event];
  tables::StringIndex ids;  // Most users have no event, the last ones among them.
  for (int id = 0; id < 3100; ++id) ids.Add(std::to_string(id));

  for (const bool is_grouped : {false, true}) {
    if (is_grouped) std::ranges::stable_sort(events, {}, &std::pair<int32_t, int32_t>::first);
    data::EventLog log = {.users = data::Ids(ids), .items = data::Ids(ids)};
    for (const auto& [user, item] : events) {
      log.user.push_back(user);
      log.item.push_back(item);
    }
    const Interactions matrix = BuildInteractions(log);
    ASSERT_EQ(matrix.size(), expected.size());
    EXPECT_EQ(matrix.offsets[3100], matrix.size());
    int64_t at = 0;
    for (const auto& [key, count] : expected) {
      ASSERT_EQ(matrix.Find(key.first, key.second), at);
      ASSERT_EQ(matrix.strength(at++), count);
    }
  }
}

using ItemRankerTest = EveryTarget;
WALNUT_ON_EVERY_TARGET(ItemRankerTest);

TEST_P(ItemRankerTest, GivesThePlacesInASortedSet) {
  std::mt19937 random(3);
  for (const int32_t item_count : {1, 64, 65, 4096, 20'000, 1 << 18, 3'000'000, std::numeric_limits<int32_t>::max()}) {
    data::ItemRanker ranker(item_count);
    for (const size_t size : {0, 1, 2, 300, 7, 40}) {
      std::vector<int32_t> items(size);  // Many are small, so that they share words and repeat.
      for (int32_t& item : items) item = static_cast<int32_t>(random() % item_count >> random() % 31);
      if (size > 1) items.front() = item_count - 1;
      if (size == 7) std::ranges::sort(items);
      const std::set<int32_t> sorted(items.begin(), items.end());
      std::vector<uint32_t> ranks(size);
      ASSERT_EQ(ranker.Rank(items, ranks), sorted.size());
      for (size_t i = 0; i < size; ++i) ASSERT_EQ(ranks[i], std::distance(sorted.begin(), sorted.find(items[i])));
    }
  }
}

TEST(Interactions, ReturnsCancelAndZerosDoNot) {
  const Log log = LogOf("user,item,quantity\n1,a,6\n1,a,-6\n1,b,-1\n1,c,0\n1,d,1\n1,d,1\n1,d,1\n1,e,6\n1,e,-2\n");
  const Interactions matrix = BuildInteractions(EventsOf(log));
  EXPECT_THAT(std::vector(matrix.items.begin(), matrix.items.end()), ElementsAre(2, 3, 4));
  EXPECT_THAT(std::vector(matrix.strengths.begin(), matrix.strengths.end()), ElementsAre(0, 3, 4));
  EXPECT_EQ(matrix.cancelled_pairs, 2);
  EXPECT_EQ(log.CountPairs(), 5);
}

TEST(Interactions, WeightsFollowTheWeightingAndTheHalfLife) {
  const Log log = LogOf("user,item,event,time\n1,a,view,0\n1,a,buy,0\n2,a,view,100\n",
                        {.event_weights = {{"view", 1}, {"buy", 5}}});
  const auto weights = [&](const Settings& settings) {
    return data::PairWeights(BuildInteractions(EventsOf(log), settings), settings);
  };
  EXPECT_THAT(weights({}), testing::IsEmpty());
  EXPECT_THAT(weights({.weighting = Weighting::kLinear}), ElementsAre(6, 1));
  EXPECT_THAT(weights({.weighting = Weighting::kLinear, .half_life_seconds = 100}), ElementsAre(3, 1));
  EXPECT_THAT(weights({.weighting = Weighting::kLog, .half_life_seconds = 100}), ElementsAre(2, 1));
  EXPECT_THAT(weights({.half_life_seconds = 50}), ElementsAre(0.25, 1));
}

TEST(Interactions, TheLatestRatingCounts) {
  const Log log = LogOf("user,item,rating,time\n1,a,-2,9\n1,a,5,3\n");
  EXPECT_EQ(BuildInteractions(EventsOf(log), {.feedback = Feedback::kExplicit}).strength(0), -2);
}

TEST(Interactions, SayWhichColumnASettingNeeds) {
  const Log log = LogOf("user,item\n1,a\n");
  const auto needs = [&](const Settings& settings, std::string_view flag) {
    return Fails([&] { BuildInteractions(EventsOf(log), settings); }, ErrorCode::kInvalidArgument, {flag});
  };
  EXPECT_TRUE(needs({.half_life_seconds = 1}, "--time-column"));
  EXPECT_TRUE(needs({.feedback = Feedback::kExplicit}, "--value-column"));
}

TEST(MemoryLogs, AMatrixKeepsItsEmptyRowsAndDropsItsZeros) {
  const std::vector<float> values = {2, 0, 3};
  const std::vector<int32_t> narrow[] = {{0, 0, 3}, {3, 1, 0}};
  const std::vector<int64_t> wide[] = {{0, 0, 3}, {3, 1, 0}};
  for (const Log& log : {Log::FromMatrix(CsrArrays<int32_t>{2, 5, narrow[0], narrow[1], values}),
                         Log::FromMatrix(CsrArrays<int64_t>{2, 5, wide[0], wide[1], values})}) {
    EXPECT_THAT(Lines(log), ElementsAre("1|3|2", "1|0|3"));
    EXPECT_EQ(log.summary().users, 2);
    EXPECT_EQ(log.summary().items, 5);
    EXPECT_EQ(EventsOf(log).items.type(), IdType::kInteger);
  }
  const auto fails = [&](const CsrArrays<int32_t>& matrix, std::string_view phrase) {
    return Fails([&] { Log::FromMatrix(matrix); }, ErrorCode::kInvalidArgument, {phrase});
  };
  EXPECT_TRUE(fails({2, 3, narrow[0], narrow[1]}, "column 3"));
  EXPECT_TRUE(fails({3, 5, narrow[0], narrow[1]}, "4 offsets"));
  EXPECT_TRUE(fails({2, 5, narrow[1], narrow[1]}, "start at 0"));
}

TEST(MemoryLogs, EventsAreChecked) {
  const auto fails = [](const Event& second, std::string_view phrase) {
    const std::vector<Event> events = {{"u", "i"}, second};
    return Fails([&] { Log::FromEvents(events); }, ErrorCode::kInvalidArgument, {phrase});
  };
  EXPECT_TRUE(fails({"", "i"}, "event 1 has an empty id"));
  EXPECT_TRUE(fails({"u", "i", NAN}, "not finite"));
  EXPECT_TRUE(fails({"u", "i", 1, 5}, "times to all events or to none"));
  EXPECT_TRUE(Fails([] { LogOf("1,2\n").at(1); }, ErrorCode::kOutOfRange));
}

TEST(MemoryLogs, AWholeNumberIsFoundUnderEitherSpelling) {
  const Log log = LogOf("user,item\n17850.0,1.0\n12.0,1.5\n");
  const data::EventLog& events = EventsOf(log);
  EXPECT_THAT(Lines(log), ElementsAre("17850|1.0", "12|1.5"));
  EXPECT_EQ(events.users.Find("17850"), 0);
  EXPECT_EQ(events.users.Find("17850.0"), 0);
}

}  // namespace
}  // namespace walnut::test
