#include "kernels/top_k.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "core/random.h"
#include "kernels/dot.h"
#include "kernels/int8_screen.h"
#include "support/every_target.h"
#include "support/matrices.h"

namespace walnut::kernels {

void PrintTo(ScoredItem scored, std::ostream* out) { *out << scored.item << ':' << scored.score; }

namespace {

using test::NormalMatrix;
using List = std::vector<ScoredItem>;
using Exclusions = std::vector<std::span<const int32_t>>;

List SortEverything(std::span<const float> query, const Catalogue& catalogue, int64_t count,
                    std::span<const int32_t> excluded) {
  List list;
  for (int32_t item = 0; item < catalogue.items.rows(); ++item) {
    if ((!catalogue.allowed.empty() && catalogue.allowed[item] == 0) ||
        std::binary_search(excluded.begin(), excluded.end(), item)) {
      continue;
    }
    const float score = Dot(query, catalogue.items.Row(item)) * (catalogue.scales.empty() ? 1 : catalogue.scales[item]);
    if (!std::isnan(score)) list.push_back({item, score});
  }
  count = std::min(count, std::ssize(list));
  std::partial_sort(list.begin(), list.begin() + count, list.end(), [&](ScoredItem a, ScoredItem b) {
    if (a.score != b.score) return a.score > b.score;
    return catalogue.before ? catalogue.before(a.item, b.item) : a.item < b.item;
  });
  list.resize(count);
  return list;
}

// In the batch and for each query alone, and the same again from the int8 copy.
void ExpectSortedLists(MatrixView<const float> queries, const Catalogue& catalogue, int64_t count,
                       Exclusions excluded = {}) {
  const std::vector<List> lists = TopK(queries, catalogue, count, excluded);
  ASSERT_EQ(std::ssize(lists), queries.rows());
  excluded.resize(queries.rows());
  for (int64_t q = 0; q < queries.rows(); ++q) {
    const List want = SortEverything(queries.Row(q), catalogue, count, excluded[q]);
    ASSERT_EQ(lists[q], want) << "query " << q;
    ASSERT_EQ(TopK(queries.Rows(q, q + 1), catalogue, count, {&excluded[q], 1}).front(), want) << "query " << q;
  }
  if (catalogue.int8_items != nullptr || !catalogue.scales.empty() || catalogue.items.cols() == 0) return;
  SCOPED_TRACE("int8");
  const Int8Items copy(catalogue.items);
  Catalogue with_copy = catalogue;
  with_copy.int8_items = &copy;
  ExpectSortedLists(queries, with_copy, count, excluded);
}

using TopKTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(TopKTest);

TEST_P(TopKTest, RanksAWorkedExample) {
  const std::vector<float> items = {1, 0, 0, 2, 1, 1, -1, 0};
  const std::vector<float> query = {3, 1};
  const Catalogue catalogue = {.items = {items.data(), 4, 2}};
  EXPECT_EQ(TopK({query.data(), 1, 2}, catalogue, 3).front(), (List{{2, 4}, {0, 3}, {1, 2}}));
}

TEST_P(TopKTest, EqualsASortOnAwkwardSizes) {
  for (const auto [n, m, k, count] : std::initializer_list<std::array<int64_t, 4>>{{0, 9, 4, 3},
                                                                                   {7, 0, 4, 3},
                                                                                   {7, 9, 0, 3},
                                                                                   {7, 9, 4, 0},
                                                                                   {3, 300, 1, 1},
                                                                                   {17, 31, 15, INT64_MAX},
                                                                                   {49, 203, 33, 10},
                                                                                   {131, 101, 130, 2}}) {
    ExpectSortedLists(NormalMatrix(n, k, 1).view(), {.items = NormalMatrix(m, k, 2).view()}, count);
  }
}

TEST_P(TopKTest, AppliesFiltersAndScalesBeforeTheCut) {
  const Matrix<float> queries = NormalMatrix(20, 24, 1);
  const Matrix<float> items = NormalMatrix(200, 24, 2);
  const Matrix<float> scales = NormalMatrix(1, 200, 3);
  Random random(4);
  std::vector<std::vector<int32_t>> seen(20);
  for (int q = 0; q < 20; ++q) {
    for (int32_t item = 0; item < 200; ++item) {
      if (random.Below(19) < q) seen[q].push_back(item);  // From none of the items to all.
    }
  }
  for (const double share : {1.0, 0.6, 0.1, 0.0}) {
    std::vector<uint8_t> allowed(200);
    for (uint8_t& flag : allowed) flag = random.Uniform() < share;
    ExpectSortedLists(queries.view(), {items.view(), scales.Row(0), allowed}, 10, {seen.begin(), seen.end()});
  }
}

TEST_P(TopKTest, BreaksThousandsOfTiesByTheGivenOrder) {
  const Matrix<float> items(3000, 20, 0.3F);
  const Catalogue catalogue = {.items = items.view(), .before = std::greater<>()};
  Matrix<float> queries = NormalMatrix(8, 20, 1);
  std::ranges::fill(queries.Row(0), 0);
  for (const List& list : TopK(queries.view(), catalogue, 2)) {
    EXPECT_EQ(list, (List{{2999, list.at(0).score}, {2998, list.at(0).score}}));
  }
}

// The items are shuffles of one vector and the queries are constant, so the scores differ by rounding alone.
TEST_P(TopKTest, KeepsOneListWhenScoresDifferInTheLastBits) {
  for (const float magnitude : {1.0F, 1e-21F, 3e18F}) {
    Matrix<float> items = NormalMatrix(2000, 70, 1, magnitude);
    Random random(2);
    for (int64_t i = 1; i < items.rows(); ++i) {
      std::ranges::copy(items.Row(i - 1), items.Row(i).begin());
      for (int swaps = 0; swaps < 8; ++swaps) std::swap(items(i, random.Below(70)), items(i, random.Below(70)));
    }
    Matrix<float> queries(8, 70);
    for (int64_t q = 0; q < 8; ++q) std::ranges::fill(queries.Row(q), magnitude * random.Normal());
    ExpectSortedLists(queries.view(), {.items = items.view(), .before = std::greater<>()}, 25);
  }
}

TEST_P(TopKTest, LeavesOutNanAndRanksInfinities) {
  Matrix<float> queries = NormalMatrix(8, 19, 1);
  Matrix<float> items = NormalMatrix(100, 19, 2);
  items(3, 18) = NAN;
  items(70, 0) = INFINITY;
  queries(5, 2) = NAN;
  ExpectSortedLists(queries.view(), {.items = items.view()}, 5);
  ExpectSortedLists(queries.view(), {.items = items.view()}, 100);
}

// Each element of the best item loses almost half a step in the copy, and each of the others' gains as much.
TEST_P(TopKTest, FindsAnItemThatInt8RoundsDownTheMost) {
  Matrix<float> items(5000, 64, 10.51F);
  std::ranges::fill(items.Row(4000), 10.499F);
  for (int64_t i = 0; i < items.rows(); ++i) items(i, 0) = 127;
  items(4000, 1) = 11.499F;
  const Matrix<float> query(1, 64, 1);
  ASSERT_EQ(SortEverything(query.Row(0), {.items = items.view()}, 1, {})[0].item, 4000);
  ExpectSortedLists(query.view(), {.items = items.view()}, 1);
}

// The lengths fall steeply, so most scans stop early, and the queries of a batch at different blocks. The last column
// is a level that all items share. The mask leaves only short items, which come last.
TEST_P(TopKTest, StopsOnlyWhereNoLaterItemCanEnter) {
  for (const float level : {0.0F, -14.0F, 1e6F}) {
    Matrix<float> items = NormalMatrix(1300, 9, 1);
    std::vector<uint8_t> is_short(items.rows());
    for (int64_t i = 0; i < items.rows(); ++i) {
      const int64_t rank = i * 7919 % items.rows();
      for (float& x : items.Row(i)) x *= std::exp(static_cast<float>(-rank) / 200);
      items(i, 8) += level;
      is_short[i] = rank > 900;
    }
    Matrix<float> queries = NormalMatrix(5, 9, 2);
    std::ranges::fill(queries.Row(1), 0);
    ExpectSortedLists(queries.view(), {.items = items.view()}, 200);
    ExpectSortedLists(queries.view(), {.items = items.view(), .allowed = is_short}, 3);
  }
}

// Each best item points along the query, so its score meets the bound. They tie with longer items, and win the tie.
TEST_P(TopKTest, FindsAShortItemWhoseScoreMeetsItsBound) {
  for (const float magnitude : {1.0F, 1e-22F, 1e19F}) {
    Matrix<float> items(800, 8, 0);
    for (int64_t i = 0; i < 300; ++i) items(i, 0) = magnitude;
    for (int64_t i = 0; i < 256; ++i) items(i, 1) = 3 * magnitude;
    Matrix<float> query(1, 8, 0);
    query(0, 0) = magnitude;
    ExpectSortedLists(query.view(), {.items = items.view(), .before = std::greater<>()}, 3);
  }
}

// The mask is too sparse for the int8 product, and allows enough items that the later ones meet a full list.
TEST_P(TopKTest, SkipsOnlyItemsThatAreTooShortUnderASparseMask) {
  Matrix<float> items = NormalMatrix(12'000, 4, 1);
  std::vector<uint8_t> allowed(items.rows());
  for (int64_t i = 0; i < items.rows(); ++i) {
    items(i, 3) -= 14;
    allowed[i] = i % 24 == 0;
  }
  ExpectSortedLists(NormalMatrix(3, 4, 2).view(), {.items = items.view(), .allowed = allowed}, 20);
}

TEST(Int8ScreenTest, FinishesAtTheFirstBlockThatIsTooShort) {
  Matrix<float> items(1000, 8, 0.01F);
  for (int64_t i = 0; i < 100; ++i) items(10 * i, 0) = 5;
  const Int8Items index(items.view());
  const Matrix<float> query(1, 8, 1);
  Int8Screen screen(index, query.view());
  const std::array bars = {4.0F};
  size_t passed = 0;
  const auto count = [&](int64_t, std::span<const int32_t> rows) { passed += rows.size(); };
  screen.Screen(0, 1, bars, count);
  EXPECT_FALSE(screen.is_finished());
  screen.Screen(1, 2, bars, count);
  EXPECT_TRUE(screen.is_finished());
  EXPECT_EQ(passed, 100);
}

TEST(TopKThreadsTest, SlicesOfTheInt8CopyShareTheirBarsAndKeepTheirTies) {
  Matrix<float> items(33'000, 256, 1);
  for (int64_t i = 0; i < items.rows(); ++i) items(i, 0) = static_cast<float>(i * 7919 % 5000);
  const RunScope scope({.threads = 2});
  ExpectSortedLists(Matrix<float>(1, 256, 1).view(), {.items = items.view(), .before = std::greater<>()}, 10);
}

TEST(TopKThreadsTest, SlicesOfTheItemsGiveTheSameLists) {
  const Matrix<float> queries = NormalMatrix(7, 256, 1);
  const Matrix<float> items = NormalMatrix(6500, 256, 2);
  const std::vector<int32_t> seen = {0, 2166, 2167, 6499};
  const RunScope scope({.threads = 3});
  ExpectSortedLists(queries.view(), {.items = items.view()}, 500, Exclusions(7, seen));
}

}  // namespace
}  // namespace walnut::kernels
