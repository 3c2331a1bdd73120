#include "walnut/sample.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "support/errors.h"

namespace walnut {
namespace {

using test::Fails;

struct Row {
  std::string user;
  std::string item;
  int64_t time = 0;

  std::string genre() const { return item.substr(0, item.find('-')); }
};

std::string Text(const SampleOptions& options) {
  std::ostringstream out;
  WriteSample(out, options);
  return out.str();
}

std::vector<Row> SampledRows(const SampleOptions& options) {
  std::istringstream in(Text(options));
  std::string header;
  std::getline(in, header);
  EXPECT_EQ(header, "user,item,time");
  std::vector<Row> rows;
  for (Row row; std::getline(in, row.user, ',') && std::getline(in, row.item, ',') && in >> row.time >> std::ws;) {
    rows.push_back(row);
  }
  return rows;
}

// How often each value of a column occurs, largest first.
std::vector<int> Counts(const std::vector<Row>& rows, std::string Row::* column) {
  std::unordered_map<std::string, int> by_id;
  for (const Row& row : rows) ++by_id[row.*column];
  std::vector<int> counts;
  counts.reserve(by_id.size());
  for (const auto& [id, count] : by_id) counts.push_back(count);
  std::sort(counts.rbegin(), counts.rend());
  return counts;
}

size_t DistinctPairs(const std::vector<Row>& rows) {
  std::unordered_set<std::string> pairs;
  for (const Row& row : rows) pairs.insert(row.user + "," + row.item);
  return pairs.size();
}

// The share of events in the genre of the same user's event `gap` rows earlier.
double GenreAgreement(const std::vector<Row>& rows, size_t gap) {
  double same = 0;
  double compared = 0;
  for (size_t i = gap; i < rows.size(); ++i) {
    if (rows[i].user != rows[i - gap].user) continue;
    same += rows[i].genre() == rows[i - gap].genre();
    ++compared;
  }
  return same / compared;
}

TEST(Sample, HasEveryUserAndItemAndFewRepeatsAtAnySize) {
  const std::vector<std::array<int64_t, 3>> sizes = {{1, 1, 1},      {1, 500, 500},    {500, 1, 500},    {30, 30, 900},
                                                     {50, 40, 1800}, {900, 800, 1000}, {300, 5000, 9000}};
  for (const auto& [users, items, events] : sizes) {
    SCOPED_TRACE(testing::Message() << users << " x " << items << ", " << events);
    const std::vector<Row> rows = SampledRows({.users = users, .items = items, .events = events});
    EXPECT_EQ(rows.size(), events);
    EXPECT_EQ(Counts(rows, &Row::user).size(), users);
    EXPECT_EQ(Counts(rows, &Row::item).size(), items);
    EXPECT_GE(DistinctPairs(rows), 0.95 * events);
  }
}

TEST(Sample, WritesEveryEventWhenTheSizesDisagree) {
  const std::vector<Row> crowded = SampledRows({.users = 3, .items = 4, .events = 100});
  EXPECT_EQ(crowded.size(), 100);
  EXPECT_EQ(DistinctPairs(crowded), 12);
  EXPECT_EQ(DistinctPairs(SampledRows({.users = 50, .items = 60, .events = 10})), 10);
}

TEST(Sample, IsSkewedAndSpansAYear) {
  const std::vector<Row> rows = SampledRows({.events = 25'000});
  const std::vector<int> users = Counts(rows, &Row::user);
  const std::vector<int> items = Counts(rows, &Row::item);
  ASSERT_EQ(users.size(), 625);
  ASSERT_EQ(items.size(), 1000);
  EXPECT_GT(users.front(), 5 * users[users.size() / 2]);
  EXPECT_GT(items.front(), 10 * items[items.size() / 2]);
  const auto [first, last] = std::ranges::minmax(rows, {}, &Row::time);
  EXPECT_NEAR((last.time - first.time) / 86'400.0, 365, 1);
}

TEST(Sample, TastesShowInTheNamesAndChangeOnlyWithDrift) {
  SampleOptions options = {.users = 200, .items = 2000, .events = 8000};
  const std::vector<Row> steady = SampledRows(options);
  EXPECT_GT(GenreAgreement(steady, 1), 0.25);  // Chance is about 0.07.
  EXPECT_GT(GenreAgreement(steady, 30), 0.25);
  options.drift = 6;
  const std::vector<Row> drifting = SampledRows(options);
  EXPECT_GT(GenreAgreement(drifting, 1), 0.25);
  EXPECT_LT(GenreAgreement(drifting, 30), 0.15);
}

TEST(Sample, FollowsItsSeed) {
  EXPECT_EQ(Text({.events = 500, .seed = 7}), Text({.events = 500, .seed = 7}));
  EXPECT_NE(Text({.events = 500, .seed = 7}), Text({.events = 500, .seed = 8}));
}

TEST(Sample, RefusesBadOptionsAndReportsAFailedWrite) {
  EXPECT_TRUE(Fails([] { Text({.users = 0}); }, ErrorCode::kInvalidArgument, {"--users", "got 0"}));
  EXPECT_TRUE(Fails([] { Text({.items = int64_t{1} << 31}); }, ErrorCode::kInvalidArgument, {"--items"}));
  EXPECT_TRUE(Fails([] { Text({.events = -5}); }, ErrorCode::kInvalidArgument, {"--events"}));
  EXPECT_TRUE(Fails([] { Text({.drift = -1}); }, ErrorCode::kInvalidArgument, {"--drift"}));
  std::ostream nowhere(nullptr);
  EXPECT_TRUE(Fails([&] { WriteSample(nowhere); }, ErrorCode::kIo, {"could not write"}));
}

}  // namespace
}  // namespace walnut
