#include "walnut/table.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <thread>
#include <unordered_map>

#include "core/hash.h"
#include "support/errors.h"
#include "support/every_target.h"
#include "tables/vectors.h"
#include "walnut/runtime.h"

namespace walnut {
namespace {

using test::ElementsOf, test::Fails, test::Int, test::Ints, test::MapOf, test::Strings;
using test::kInvalid;
using testing::ElementsAre, testing::Pair, testing::UnorderedElementsAre;

constexpr ErrorCode kPrecondition = ErrorCode::kFailedPrecondition;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Tensor Range(int64_t count, int64_t first = 0) {
  Tensor range(DType::kInt64, {count});
  std::iota(range.Flat<int64_t>().begin(), range.Flat<int64_t>().end(), first);
  return range;
}

Tensor Filled(int64_t count, int64_t value) { return Tensor::Of<int64_t>({count}, std::vector(count, value)); }

TEST(TableTest, KeepsValuesBitForBit) {
  const auto odd_nan = std::bit_cast<float>(0xFFA00001U);
  Table table = Table::Mutable(DType::kInt64, DType::kFloat32);
  table.Insert(Ints({0, 1}), Tensor::Vector({odd_nan, -0.0F}));
  const std::vector<float> found = ElementsOf<float>(table.Find(Ints({0, 1}), Tensor::Scalar(1.0F)));
  EXPECT_EQ(std::bit_cast<uint32_t>(found[0]), 0xFFA00001U);
  EXPECT_TRUE(std::signbit(found[1]));
}

TEST(TableTest, CopiesAreHandlesAndTensorsAreCopied) {
  const Table table = Table::Mutable(DType::kString, DType::kString);
  Tensor values = Strings({"longer than any short-string buffer"});
  Table(table).Insert(Strings({"k"}), values);
  EXPECT_EQ(values.Item<std::string>(), "longer than any short-string buffer");
  values.Flat<std::string>()[0] = "changed";
  EXPECT_THAT((MapOf<std::string, std::string>(table)), ElementsAre(Pair("k", "longer than any short-string buffer")));
}

TEST(TableTest, ALargeFindIsTheSameOnAnyNumberOfThreads) {
  constexpr int64_t kCount = 100'000;
  Table table = Table::Mutable(DType::kInt64, DType::kInt64);
  table.Insert(Range(kCount / 2), Range(kCount / 2, 7));
  for (const int threads : {1, 3}) {
    const RunScope scope({.threads = threads});
    const std::vector<int64_t> found = ElementsOf(table.Find(Range(kCount), Range(kCount, -kCount)));
    for (int64_t key = 0; key < kCount; ++key) ASSERT_EQ(found[key], key < kCount / 2 ? key + 7 : key - kCount);
  }
}

// Two keys that a table of eight slots gives the same slot and the same tag.
std::pair<std::string, std::string> Lookalikes(const std::string& prefix) {
  std::unordered_map<uint64_t, std::string> seen;
  for (int64_t number = 1'000'000;; ++number) {
    const std::string key = prefix + std::to_string(number);
    const auto [earlier, is_new] = seen.emplace(Hash(key) & 0xFFFF'FFF8'0000'0007, key);
    if (!is_new) return {earlier->second, key};
  }
}

TEST(TableTest, TellsApartKeysOfLikeHashes) {
  for (const std::string prefix : {"", "too long to compare in four words"}) {
    const auto [first, second] = Lookalikes(prefix);
    const Tensor queries = Strings({first, second});
    Table table = Table::Mutable(DType::kString, DType::kInt64);
    const auto found = [&] { return ElementsOf(table.Find(queries, Int(-1))); };

    table.Insert(Strings({first}), Ints({1}));
    EXPECT_THAT(found(), ElementsAre(1, -1)) << first;
    table.Insert(Strings({second}), Ints({2}));
    EXPECT_THAT(found(), ElementsAre(1, 2)) << first;
    table.Remove(Strings({first}));
    EXPECT_THAT(found(), ElementsAre(-1, 2)) << first;
  }
}

using IntegerTableTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(IntegerTableTest);

// As full as a table gets, so that many probes go past their first cache line.
TEST_P(IntegerTableTest, AFullTableFindsItsKeysAndNoOthers) {
  constexpr int64_t kCount = 1365, kRemoved = 500;
  Table table = Table::Mutable(DType::kInt64, DType::kInt64);
  table.Insert(Range(kCount), Range(kCount, 7));
  table.Remove(Range(kRemoved));
  table.Insert(Range(kRemoved, kCount), Range(kRemoved, kCount + 7));
  const std::vector<int64_t> found = ElementsOf(table.Find(Range(2 * kCount), Int(-1)));
  for (int64_t key = 0; key < 2 * kCount; ++key) {
    ASSERT_EQ(found[key], key >= kRemoved && key < kCount + kRemoved ? key + 7 : -1);
  }
}

// The key 0 marks a free slot inside, and 1 stands in for it.
TEST_P(IntegerTableTest, EveryIntegerIsAnOrdinaryKey) {
  constexpr int64_t kLeast = std::numeric_limits<int64_t>::min(), kMost = std::numeric_limits<int64_t>::max();
  const Tensor keys = Ints({0, 1, -1, kLeast, kMost});
  Table table = Table::Mutable(DType::kInt64, DType::kInt64);
  table.Insert(Ints({1, kLeast}), Ints({11, 13}));
  EXPECT_THAT(ElementsOf(table.Find(keys, Int(0))), ElementsAre(0, 11, 0, 13, 0));
  table.Insert(Ints({0, kMost, 0}), Ints({9, 14, 10}));
  table.Insert(Range(100, 2), Range(100));  // Grows.
  table.Remove(Int(1));
  EXPECT_THAT(ElementsOf(table.Find(keys, Int(0))), ElementsAre(10, 0, 0, 13, 14));
  table.Remove(Int(0));
  EXPECT_THAT(ElementsOf(table.Find(keys, Int(0))), ElementsAre(0, 0, 0, 13, 14));
  EXPECT_EQ(table.size(), 102);
}

TEST(TableTest, RefusesSchemasThatNoTableHas) {
  EXPECT_TRUE(Fails([] { Table::Static(DType::kFloat32, DType::kInt64); }, kInvalid, {"keys", "float32"}));
  EXPECT_TRUE(Fails([] { Table::Static(DType::kInt64, DType::kInt8); }, kInvalid, {"values", "int8"}));
  EXPECT_TRUE(Fails([] { Table::Mutable(DType::kInt64, DType::kBool, {kUnknown}); }, kInvalid, {"[?]"}));
  EXPECT_TRUE(Fails([] { Table::Mutable(DType::kInt64, DType::kBool, Shape::Unknown()); }, kInvalid));
  EXPECT_TRUE(Fails([] { Table::Dense(Ints({}), DType::kBool); }, kInvalid, {"[0]"}));
  EXPECT_TRUE(Fails([] { Table::Dense(Int(0), DType::kBool, {.max_load_factor = NAN}); }, kInvalid, {"nan"}));
  EXPECT_TRUE(
      Fails([] { Table::Mutable(DType::kInt64, DType::kInt64, {int64_t{1} << 62}); }, ErrorCode::kResourceExhausted));
}

TEST(StaticTableTest, ShapeErrorsComeBeforeErrorsOfState) {
  Table table = Table::Static(DType::kInt64, DType::kInt64);
  EXPECT_TRUE(Fails([&] { table.Find(Ints({}), Int(0)); }, kPrecondition));
  EXPECT_TRUE(Fails([&] { table.Contains(Ints({})); }, kPrecondition));
  EXPECT_TRUE(Fails([&] { table.Find(Ints({1}), Ints({1, 2})); }, kInvalid, {"[2]"}));
  EXPECT_TRUE(Fails([&] { table.Insert(Ints({1}), Ints({1, 2})); }, kInvalid, {"[1]", "[2]"}));
  EXPECT_TRUE(Fails([&] { table.Remove(Strings({"a"})); }, kInvalid, {"int64", "string"}));
}

TEST(StaticTableTest, ARepeatedKeyKeepsItsFirstValueIfAllAreEqual) {
  Table table = Table::Static(DType::kInt64, DType::kFloat64);
  EXPECT_TRUE(Fails([&] { table.Initialize(Ints({5, 6, 5}), Tensor::Vector({1.5, 0.0, 2.5})); }, kPrecondition,
                    {"key 5", "1.5 and 2.5", "indices 0 and 2"}));
  EXPECT_TRUE(Fails([&] { table.Initialize(Ints({5, 5}), Tensor::Vector({kNan, kNan})); }, kPrecondition));
  EXPECT_FALSE(table.initialized());

  table.Initialize(Ints({1, 2, 3, 1, 2, 1}), Tensor::Vector({0.0, -0.0, kNan, -0.0, 0.0, -0.0}));
  const auto map = MapOf<int64_t, double>(table);
  EXPECT_EQ(map.size(), 3);
  EXPECT_FALSE(std::signbit(map.at(1)));
  EXPECT_TRUE(std::signbit(map.at(2)));
  EXPECT_TRUE(std::isnan(map.at(3)));
}

TEST(StaticTableTest, InitialisingAgainComparesTheMapping) {
  Table table = Table::Static(DType::kString, DType::kFloat64);
  table.Initialize(Strings({"a", "b"}), Tensor::Vector({1.0, kNan}));
  table.Initialize(Strings({"b", "a", "a"}), Tensor::Vector({kNan, 1.0, 1.0}));
  EXPECT_TRUE(Fails([&] { table.Initialize(Strings({"a", "c"}), Tensor::Vector({1.0, kNan})); }, kPrecondition,
                    {"lacks the key \"c\""}));
  EXPECT_TRUE(Fails([&] { table.Initialize(Strings({"a", "b"}), Tensor::Vector({2.0, kNan})); }, kPrecondition,
                    {"\"a\" has the value 1, not 2"}));
  EXPECT_TRUE(Fails([&] { table.Initialize(Strings({"a", "b"}), Tensor::Vector({1.0, 0.0})); }, kPrecondition));
  EXPECT_EQ((MapOf<std::string, double>(table).at("a")), 1.0);
}

TEST(DenseTableTest, SharesNoMemoryWithItsArgumentsOrItsExports) {
  Tensor empty_key = Int(-1);
  Table table = Table::Dense(empty_key, DType::kInt64);
  Tensor keys = Ints({-1, 7, -1, -1}).Reshaped({4, 1});
  Tensor values = Ints({9, 70, 9, 9}).Reshaped({4, 1});
  table.Import(keys, values);
  TableContents exported = table.Export();
  table.Insert(Ints({8}), Ints({80}));
  EXPECT_THAT(ElementsOf(exported.values), UnorderedElementsAre(70, 0, 0, 0));

  for (Tensor* tensor : {&empty_key, &keys, &values, &exported.keys, &exported.values}) {
    std::ranges::fill(tensor->Flat<int64_t>(), 7);
  }
  EXPECT_THAT(ElementsOf(table.Find(Ints({7, 8}), Int(0))), ElementsAre(70, 80));
}

TEST(DenseTableTest, WorksWithNoFreeBucket) {
  Table table = Table::Dense(Int(0), DType::kInt64, {.deleted_key = Int(-1)});
  table.Import(Range(4, 1).Reshaped({4, 1}), Range(4, 11).Reshaped({4, 1}));
  EXPECT_THAT(ElementsOf(table.Find(Ints({4, 5}), Int(-5))), ElementsAre(14, -5));
  EXPECT_EQ(table.Export().keys.shape(), Shape({4, 1}));
  table.Remove(Ints({5}));
  table.Insert(Ints({5}), Ints({15}));
  EXPECT_EQ(table.size(), 5);
  EXPECT_EQ(table.Export().keys.shape(), Shape({8, 1}));
}

TEST(DenseTableTest, ImportSkipsReservedKeysAndLetsTheLastDuplicateWin) {
  Table table = Table::Dense(Int(0), DType::kInt64, {.deleted_key = Int(-1)});
  table.Import(Ints({3, -1, 0, 3}).Reshaped({4, 1}), Ints({1, 2, 3, 4}).Reshaped({4, 1}));
  EXPECT_EQ(table.size(), 1);
  EXPECT_EQ(table.Find(Int(3), Int(0)).Item<int64_t>(), 4);
}

TEST(DenseTableTest, AFailedInsertDoesNotGrowIt) {
  Table table = Table::Dense(Ints({1, 2}), DType::kInt64, {.initial_num_buckets = 4});
  const Tensor keys = Ints({0, 1, 2, 0, 1, 1, 1, 2}).Reshaped({4, 2});  // The first match spans two keys.
  EXPECT_TRUE(Fails([&] { table.Insert(keys, Range(4)); }, kInvalid, {"key 3", "empty_key"}));
  EXPECT_EQ(table.size(), 0);
  EXPECT_EQ(table.Export().keys.shape(), Shape({4, 2}));
  EXPECT_TRUE(Fails([&] { table.Remove(Ints({5, 5}).Reshaped({1, 2})); }, ErrorCode::kUnimplemented, {"deleted_key"}));
}

TEST(DenseTableTest, RefusesMoreBucketsThanMemoryHolds) {
  EXPECT_TRUE(Fails([] { Table::Dense(Int(0), DType::kBool, {.initial_num_buckets = int64_t{1} << 62}); },
                    ErrorCode::kResourceExhausted));
  Table table = Table::Dense(Int(0), DType::kInt64, {.max_load_factor = 1e-30F});
  EXPECT_TRUE(Fails([&] { table.Insert(Int(1), Int(1)); }, ErrorCode::kResourceExhausted, {"buckets"}));
  EXPECT_EQ(table.size(), 0);
}

TEST(ContainerTest, SharesByNameUntilCleared) {
  Table table = Table::Mutable(DType::kInt64, DType::kInt64).Share("t", "box");
  const Table other = Table::Mutable(DType::kInt64, DType::kInt64).Share("t");
  EXPECT_TRUE(Table::Static(DType::kInt64, DType::kInt64).Share("t", "box") == table);
  EXPECT_TRUE(FindTable("t", "localhost") == other && other != table);
  EXPECT_TRUE(Fails([] { return Table::Static(DType::kInt64, DType::kBool).Share("t"); }, kInvalid, {"bool"}));
  EXPECT_TRUE(Fails([&] { return table.Share("_t"); }, kInvalid, {"underscore"}));
  EXPECT_TRUE(Fails([&] { return table.Share("t", "a_b"); }, kInvalid, {"a_b"}));

  ClearContainer("box");
  EXPECT_TRUE(Fails([] { FindTable("t", "box"); }, ErrorCode::kNotFound, {"\"t\"", "\"box\""}));
  table.Insert(Int(1), Int(2));
  EXPECT_EQ(table.size(), 1);
  EXPECT_TRUE(FindTable("t") == other);
  ClearAllContainers();
  EXPECT_TRUE(Fails([] { FindTable("t"); }, ErrorCode::kNotFound));
}

// Each write gives all keys one value or takes all away, so a reader that sees two values has seen half a call.
TEST(FindOneTest, AgreesWithFindAfterRemovals) {
  Table table = Table::Mutable(DType::kInt64, DType::kInt64);
  table.Insert(Range(680), Range(680));  // Nearly the fullest that a table gets, so some keys overflow their line.
  table.Remove(Tensor::Vector<int64_t>({1, 77, 300}));
  const std::vector<int64_t> found = ElementsOf(table.Find(Range(1000), Int(-1)));
  for (int64_t key = 0; key < 1000; ++key) EXPECT_EQ(table.FindOne<int64_t>(key).value_or(-1), found[key]) << key;
  table.Remove(Int(0));
  EXPECT_EQ(table.FindOne<int64_t>(0), std::nullopt);
}

TEST(FindOneTest, ServesEveryKindOfKeyAndValue) {
  Table narrow = Table::Mutable(DType::kInt32, DType::kFloat32);
  narrow.Insert(Tensor::Scalar<int32_t>(-5), Tensor::Scalar(2.5F));
  EXPECT_EQ(narrow.FindOne<float>(-5), 2.5F);
  EXPECT_EQ(narrow.FindOne<float>((int64_t{1} << 32) - 5), std::nullopt);

  Table words = Table::Mutable(DType::kString, DType::kString);
  words.Insert(Tensor::Vector<std::string>({"", "oak", "elm"}), Tensor::Vector<std::string>({"none", "acorn", "seed"}));
  words.Remove(Tensor::Scalar<std::string>("elm"));
  EXPECT_EQ(words.FindOne<std::string>(""), "none");
  EXPECT_EQ(words.FindOne<std::string>("oak"), "acorn");
  EXPECT_EQ(words.FindOne<std::string>("elm"), std::nullopt);
}

TEST(FindOneTest, RefusesWhatFindRefuses) {
  const Table dense = Table::Dense(Int(7), DType::kInt64, {.deleted_key = Int(8)});
  EXPECT_EQ(dense.FindOne<int64_t>(9), std::nullopt);
  EXPECT_TRUE(Fails([&] { dense.FindOne<int64_t>(7); }, kInvalid));
  EXPECT_TRUE(Fails([&] { dense.FindOne<int64_t>(8); }, kInvalid));
  EXPECT_TRUE(Fails([&] { dense.FindOne<int64_t>("9"); }, kInvalid));
  EXPECT_TRUE(Fails([&] { dense.FindOne<double>(9); }, kInvalid));
  EXPECT_TRUE(Fails([] { Table::Mutable(DType::kInt64, DType::kFloat32, {1}).FindOne<float>(9); }, kInvalid));
  EXPECT_TRUE(Fails([] { Table::Static(DType::kInt64, DType::kInt64).FindOne<int64_t>(9); }, kPrecondition));
}

// Each round replaces the table's memory and then grows it, and the two keys never fall.
TEST(ConcurrentTableTest, FindOneSeesWholeCallsInOrder) {
  Table table = Table::Mutable(DType::kInt64, DType::kInt64);
  table.Insert(Range(2), Filled(2, 0));
  std::atomic<bool> is_over = false;
  const auto read = [&] {
    do {
      const int64_t first = table.FindOne<int64_t>(0).value_or(-1);
      ASSERT_GE(first, 0);
      ASSERT_GE(table.FindOne<int64_t>(1).value_or(-1), first);
    } while (!is_over);
  };
  std::array threads = {std::thread(read), std::thread(read)};
  for (int64_t round = 0; round < 200; round += 2) {
    table.Import(Range(2), Filled(2, round));
    table.Insert(Range(300), Filled(300, round + 1));
  }
  is_over = true;
  for (std::thread& thread : threads) thread.join();
}

// A long run of FindOne opens the table's mutex, so each write here has to close it. The later readers take over the
// markers of the earlier ones.
TEST(ConcurrentTableTest, AWriteAfterManyFindOnesWaitsForThoseUnderWay) {
  Table table = Table::Mutable(DType::kInt64, DType::kString);
  const auto fill = [&](char letter) {
    table.Import(Range(1), Tensor::Of<std::string>({1}, {std::string(4000, letter)}));
  };
  fill('a');
  for (int generation = 0; generation < 3; ++generation) {
    std::atomic<bool> is_over = false;
    const auto read = [&] {
      do {
        const std::string value = table.FindOne<std::string>(0).value_or("?");
        ASSERT_EQ(value, std::string(4000, value[0]));
      } while (!is_over);
    };
    std::array threads = {std::thread(read), std::thread(read)};
    for (char letter = 'b'; letter <= 'h'; ++letter) {
      fill(letter);
      for (int i = 0; i < 600; ++i) EXPECT_EQ(table.FindOne<std::string>(0).value_or("?").back(), letter);
    }
    is_over = true;
    for (std::thread& thread : threads) thread.join();
  }
}

TEST(ConcurrentTableTest, ReadersSeeWholeCalls) {
  constexpr int64_t kCount = 1500;
  Tensor strings(DType::kString, {kCount});
  for (int64_t i = 0; i < kCount; ++i) strings.Flat<std::string>()[i] = std::to_string(i);

  for (const Tensor& keys : {Range(kCount), strings}) {
    Table table = Table::Mutable(keys.dtype(), DType::kInt64);
    std::atomic<int> writers = 2;
    const auto write = [&] {
      for (int64_t round = 0; round < 20; ++round) {
        table.Insert(keys, Filled(kCount, round));
        table.Remove(keys);
        table.Import(keys, Filled(kCount, round + 100));
      }
      --writers;
    };
    const auto read = [&] {
      do {
        const std::vector<int64_t> found = ElementsOf(table.Find(keys, Int(-1)));
        ASSERT_EQ(found, std::vector(kCount, found[0]));
        ASSERT_EQ(table.size() % kCount, 0);
        ASSERT_EQ(table.Export().keys.size() % kCount, 0);
      } while (writers > 0);
    };
    std::array threads = {std::thread(read), std::thread(read), std::thread(read), std::thread(write),
                          std::thread(write)};
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(table.size(), kCount);
  }
}

TEST(ConcurrentTableTest, OneOfManyCreatorsAndInitialisersWins) {
  std::atomic<int> winners = 0;
  std::vector<std::thread> threads(4);
  for (int64_t id = 0; id < 4; ++id) {
    threads[id] = std::thread([&, id] {
      Table table = Table::Static(DType::kInt64, DType::kInt64).Share("race", "concurrent");
      winners += !Fails([&] { table.Initialize(Range(1000), Filled(1000, id)); }, kPrecondition);
      ClearContainer("another");
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(winners, 1);
  EXPECT_EQ(FindTable("race", "concurrent").size(), 1000);
  ClearContainer("concurrent");
}

}  // namespace
}  // namespace walnut
