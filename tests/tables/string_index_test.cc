#include "tables/string_index.h"

#include <gmock/gmock.h>
#include <sys/mman.h>

#include <map>
#include <string>
#include <vector>

#include "core/hash.h"
#include "core/random.h"
#include "support/errors.h"

namespace walnut::tables {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;

// Of many lengths, with repeats.
std::vector<std::string> RandomKeys(int count) {
  Random random(1);
  std::vector<std::string> keys(count);
  for (std::string& key : keys) key = std::string(random.Below(20), 'k') + std::to_string(random.Below(count / 20));
  return keys;
}

std::vector<int32_t> AddAll(StringIndex& index, std::span<const std::string> keys) {
  std::vector<int32_t> rows(keys.size());
  index.Add(std::vector<std::string_view>(keys.begin(), keys.end()), rows);
  return rows;
}

struct Stored {
  explicit Stored(const StringIndex& index)
      : bytes(index.arrays().bytes.begin(), index.arrays().bytes.end()),
        offsets(index.arrays().offsets.begin(), index.arrays().offsets.end()),
        slots(index.arrays().slots.begin(), index.arrays().slots.end()) {}

  StringIndex Open() const { return StringIndex::FromArrays({bytes, nullptr}, {offsets, nullptr}, {slots, nullptr}); }
  bool operator==(const Stored&) const = default;

  std::vector<char> bytes;
  std::vector<uint32_t> offsets;
  std::vector<uint32_t> slots;
};

TEST(StringIndexTest, NumbersKeysByFirstAppearance) {
  const std::vector<std::string> keys = RandomKeys(5000);
  std::map<std::string, int32_t> reference;
  std::vector<int32_t> expected;
  expected.reserve(keys.size());
  for (const std::string& key : keys) expected.push_back(reference.emplace(key, reference.size()).first->second);

  StringIndex index;
  EXPECT_EQ(index.Find(""), StringIndex::kAbsent);
  EXPECT_EQ(AddAll(index, keys), expected);
  EXPECT_EQ(index.size(), reference.size());
  for (const auto& [key, row] : reference) {
    EXPECT_EQ(index.Key(row), key);
    EXPECT_EQ(index.Find(key), row);
    EXPECT_EQ(index.Find(key + "?"), StringIndex::kAbsent);
  }
}

TEST(StringIndexTest, ReservingKeepsTheKeysAndSparesLaterGrowth) {
  StringIndex index;
  index.Add("first");
  index.Reserve(1000);
  const uint32_t* slots = index.arrays().slots.data();
  for (int32_t row = 1; row < 1000; ++row) ASSERT_EQ(index.Add(std::to_string(row)), row);
  EXPECT_EQ(index.arrays().slots.data(), slots);
  EXPECT_EQ(index.Find("first"), 0);
}

TEST(StringIndexTest, KeysAreBytes) {
  StringIndex index;
  const std::vector<std::string> keys = {"007", "7", "é", "", std::string(1, '\0'), std::string("7\0", 2), "a,\"b\""};
  EXPECT_THAT(AddAll(index, keys), ElementsAre(0, 1, 2, 3, 4, 5, 6));
  for (int32_t row = 0; row < index.size(); ++row) EXPECT_EQ(index.Key(row), keys[row]);
}

TEST(StringIndexTest, TellsApartKeysWithOneHashThatDifferInOneByte) {
  for (size_t length = 1; length < 20; ++length) {
    std::vector<std::string> keys(length + 1, std::string(length, 'a'));
    for (size_t i = 0; i < length; ++i) keys[i][i] = 'b';
    for (size_t other = 0; other < length; ++other) {
      StringIndex index;
      const std::vector<std::string_view> pair = {keys.back(), keys[other]};
      const std::vector<uint64_t> hashes = {7, 7};
      std::vector<int32_t> rows(2);
      index.Add(pair, hashes, rows);
      index.Find(pair, hashes, rows);
      EXPECT_THAT(rows, ElementsAre(0, 1)) << keys[other];
    }
  }
}

TEST(StringIndexTest, LayoutIsTheDocumentedOne) {
  StringIndex index;
  AddAll(index, RandomKeys(1000));
  size_t length = 8;
  while (static_cast<double>(length) < 1.5 * index.size()) length *= 2;
  std::vector<uint32_t> slots(length);
  for (int32_t row = 0; row < index.size(); ++row) {
    const uint64_t hash = Hash(index.Key(row));
    size_t position = hash % length;
    while (slots[position] != 0) position = (position + 1) % length;
    slots[position] = (hash >> 32) / length * length + row + 1;
  }
  EXPECT_THAT(index.arrays().slots, ElementsAreArray(slots));

  StringIndex single;
  single.Add("");  // XXH3's published value for it is 0x2D06800538D394C2.
  EXPECT_THAT(single.arrays().slots, ElementsAre(0, 0, 0x2D068001, 0, 0, 0, 0, 0));
}

TEST(StringIndexTest, MergedPiecesEqualTheWhole) {
  const std::vector<std::string> keys = RandomKeys(3000);
  StringIndex whole;
  const std::vector<int32_t> expected = AddAll(whole, keys);

  StringIndex merged;
  std::vector<int32_t> rows;
  for (size_t begin = 0; begin < keys.size(); begin += 1000) {
    StringIndex piece;
    const std::vector<int32_t> local = AddAll(piece, std::span(keys).subspan(begin, 1000));
    const Buffer<int32_t> global = merged.Merge(piece);
    for (const int32_t row : local) rows.push_back(global[row]);
  }
  EXPECT_EQ(rows, expected);
  EXPECT_TRUE(Stored(merged) == Stored(whole));
}

TEST(StringIndexTest, UsesStoredArraysInPlaceUntilAKeyIsNew) {
  StringIndex original;
  AddAll(original, std::vector<std::string>{"oak", "elm"});
  const Stored stored(original);
  StringIndex index = stored.Open();
  EXPECT_EQ(index.Add("elm"), 1);
  EXPECT_EQ(index.Key(0).data(), stored.bytes.data());
  EXPECT_EQ(index.Add("fir"), 2);
  EXPECT_EQ(index.Find("oak"), 0);
  EXPECT_TRUE(stored == Stored(original));
  EXPECT_TRUE(Stored(StringIndex()).Open().empty());
}

TEST(StringIndexTest, RefusesDamagedArrays) {
  StringIndex index;
  AddAll(index, std::vector<std::string>{"oak", "elm", "fir"});
  const std::vector<void (*)(Stored&)> damages = {
      [](Stored& s) { s.offsets.clear(); },
      [](Stored& s) { s.offsets[0] = 1; },
      [](Stored& s) { s.offsets[1] = 100; },
      [](Stored& s) { s.bytes.pop_back(); },
      [](Stored& s) { s.slots.clear(); },
      [](Stored& s) { s.slots.push_back(0); },
      [](Stored& s) { s.slots.assign(8, 1); },
      [](Stored& s) { s.slots = {1, 2, 4, 0, 0, 0, 0, 0}; },
      [](Stored& s) { s.slots = {1, 2, 8, 0, 0, 0, 0, 0}; },
  };
  for (const auto damage : damages) {
    Stored stored(index);
    damage(stored);
    EXPECT_TRUE(test::Fails([&] { stored.Open(); }, ErrorCode::kDataLoss));
  }
}

TEST(StringIndexTest, ABatchPastTheLimitChangesNothing) {
  constexpr size_t kHuge = StringIndex::kMaxBytes;
  void* pages = mmap(nullptr, kHuge, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) GTEST_SKIP() << "needs 4 GiB of address space";
  StringIndex index;
  index.Add("oak");
  const Stored before(index);
  const std::vector<std::string_view> keys = {"elm", {static_cast<const char*>(pages), kHuge}};
  const std::vector<uint64_t> hashes = {Hash("elm"), 0};
  std::vector<int32_t> rows(2);
  EXPECT_TRUE(test::Fails([&] { index.Add(keys, hashes, rows); }, ErrorCode::kResourceExhausted));
  EXPECT_TRUE(Stored(index) == before);
  munmap(pages, kHuge);
}

TEST(StringIndexTest, AMillionKeysTakeAtMostSixteenBytesEachBesidesTheirOwn) {
  StringIndex index;
  for (int32_t key = 0; key < 1'000'000; ++key) {
    index.Add({reinterpret_cast<const char*>(&key), sizeof(key)});
    if (key < 1000 || key % 1000 != 0) continue;
    const StringIndex::Arrays arrays = index.arrays();
    ASSERT_EQ(arrays.bytes.size(), sizeof(key) * index.size());
    ASSERT_LE(arrays.offsets.size_bytes() + arrays.slots.size_bytes(), 16 * index.size());
  }
}

}  // namespace
}  // namespace walnut::tables
